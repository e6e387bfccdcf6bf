package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// A chooser draws the states of one child from a template in testdata/choices.yaml.
type chooser struct {
	random *rand.Rand
	name   string
	// chosen holds the last choice at each place. Most stay, since a small change is the hardest to merge.
	chosen map[string][]int
}

func (c *chooser) draw(template any, place string) any {
	switch template := template.(type) {
	case string:
		return strings.ReplaceAll(template, "NAME", c.name)
	case []any:
		elements := []any{}
		for i, element := range template {
			elements = append(elements, c.draw(element, fmt.Sprint(place, "/", i)))
		}
		return elements
	case map[string]any:
		for _, way := range []string{"oneOf", "fixed", "someOf"} {
			if options, isChoice := template[way].([]any); isChoice {
				return c.choose(way, options, place)
			}
		}
		return c.drawMembers(template, place)
	}
	return template
}

func (c *chooser) drawMembers(template map[string]any, place string) map[string]any {
	members := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(template)) {
		switch value := c.draw(template[key], place+"/"+key); {
		case key == "with":
			maps.Copy(members, value.(map[string]any))
		case value != nil:
			members[key] = value
		}
	}
	return members
}

func (c *chooser) choose(way string, options []any, place string) any {
	if _, hasChosen := c.chosen[place]; !hasChosen || (way != "fixed" && c.random.IntN(3) == 0) {
		count := 1
		if way == "someOf" {
			count = c.random.IntN(len(options) + 1)
		}
		c.chosen[place] = c.random.Perm(len(options))[:count]
	}
	values := []any{}
	for _, i := range c.chosen[place] {
		values = append(values, c.draw(options[i], fmt.Sprint(place, "/", i)))
	}
	if way == "someOf" {
		return values
	}
	return values[0]
}

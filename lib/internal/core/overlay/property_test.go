package overlay

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	"pgregory.net/rapid"
)

// TestMain seeds the property tests. -rapid.seed and -rapid.checks still override it.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	_ = flag.Set("rapid.checks", "1000")
	os.Exit(m.Run())
}

func clone[T any](value T) (copied T) {
	text, _ := json.Marshal(value)
	_ = json.Unmarshal(text, &copied)
	return copied
}

func arbitraryObject(depth int) *rapid.Generator[map[string]any] {
	keys := rapid.SampledFrom([]string{"name", "spec", "env", "ports", "port", "labels", "value", "valueFrom", "limits", "volumes", "tolerations", "key", "paused"})
	values := []*rapid.Generator[any]{rapid.SampledFrom([]any{nil, "", "a", "b", "1k", 0.0, 1000.0, false, true, []any{"a"}})}
	if depth > 0 {
		inner := arbitraryObject(depth - 1).AsAny()
		values = append(values, inner, rapid.SliceOfN(inner, 0, 3).AsAny())
	}
	return rapid.MapOfN(keys, rapid.OneOf(values...), 0, 4)
}

// Anyone may have written the live object and its outline.
func TestAnyObjectRestsAfterOneRepair(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]Kind{apps, core, custom}).Draw(t, "kind")
		live := custom.Clean(arbitraryObject(3).Draw(t, "live"))
		earlier, wanted := arbitraryObject(3).Draw(t, "earlier"), kind.Clean(arbitraryObject(3).Draw(t, "wanted"))
		arguments := clone([]map[string]any{live, wanted, earlier})
		repaired := kind.Apply(live, wanted, earlier)
		expectSame(t, "arguments", []map[string]any{live, wanted, earlier}, arguments)
		expectSame(t, "second repair", kind.Apply(repaired, wanted, kind.Outline(wanted)), repaired)
	})
}

// A pod is a model: the variables of each container.
type pod map[string]map[string]string

func (p pod) object(order []string) map[string]any {
	containers := []any{}
	for _, name := range order {
		variables, exists := p[name]
		if !exists {
			continue
		}
		env := []any{}
		for _, variable := range order {
			if value, isSet := variables[variable]; isSet {
				env = append(env, map[string]any{"name": variable, "value": value})
			}
		}
		containers = append(containers, map[string]any{"name": name, "env": env})
	}
	return map[string]any{"containers": containers}
}

func podOf(object map[string]any) pod {
	p := pod{}
	for _, container := range asList(object["containers"]) {
		variables := map[string]string{}
		for _, variable := range asList(asObject(container)["env"]) {
			variables[asObject(variable)["name"].(string)] = asObject(variable)["value"].(string)
		}
		p[asObject(container)["name"].(string)] = variables
	}
	return p
}

func TestOursIsAsWantedAndTheirsStaysThroughAnyEdits(t *testing.T) {
	names := []string{"ours-1", "ours-2", "ours-3", "theirs-1", "theirs-2"}
	ours, anyName, value := rapid.SampledFrom(names[:3]), rapid.SampledFrom(names), rapid.SampledFrom([]string{"x", "y"})
	isTheirs := func(name string) bool { return strings.HasPrefix(name, "theirs") }
	rapid.Check(t, func(t *rapid.T) {
		live, outline := pod{}, map[string]any{}
		for range 4 {
			// Others change our variables and add their own, in any container that exists or is theirs.
			for range rapid.IntRange(0, 4).Draw(t, "edits") {
				container, variable := anyName.Draw(t, "container"), anyName.Draw(t, "variable")
				if live[container] == nil && isTheirs(container) {
					live[container] = map[string]string{}
				}
				if _, exists := live[container][variable]; live[container] != nil && (exists || isTheirs(variable)) {
					live[container][variable] = "edited"
				}
			}
			wanted := pod(rapid.MapOf(ours, rapid.MapOf(ours, value)).Draw(t, "wanted"))
			want := clone(wanted)
			for container, variables := range live {
				if isTheirs(container) {
					want[container] = variables
				}
				for variable, value := range variables {
					if want[container] != nil && isTheirs(variable) {
						want[container][variable] = value
					}
				}
			}
			manifest := wanted.object(names)
			repaired := apps.Apply(live.object(rapid.Permutation(names).Draw(t, "order")), manifest, outline)
			live = podOf(repaired)
			outline = clone(apps.Outline(manifest))
			expectSame(t, "pod", live, want)

			var order []string
			for _, container := range asList(repaired["containers"]) {
				order = append(order, asObject(container)["name"].(string))
			}
			if order = slices.DeleteFunc(order, isTheirs); !slices.IsSorted(order) {
				t.Fatalf("our containers are in the order %v", order)
			}
		}
	})
}

func TestQuantitiesCompareAsInKubernetes(t *testing.T) {
	quantities := rapid.Custom(func(t *rapid.T) string {
		number := rapid.SampledFrom([]string{"0", "1", "0.5", ".25", "1.5", "500", "1000", "1024", "1536", "+1"}).Draw(t, "number")
		return number + rapid.SampledFrom([]string{"", "u", "m", "k", "M", "G", "T", "Ki", "Mi", "Gi", "Ti", "e3", "E6", "e-3"}).Draw(t, "unit")
	})
	rapid.Check(t, func(t *rapid.T) {
		a, b := quantities.Draw(t, "a"), quantities.Draw(t, "b")
		parsed := resource.MustParse(a)
		expectSame(t, fmt.Sprint(a, " and ", b), sameQuantity(a, b), parsed.Cmp(resource.MustParse(b)) == 0)
		expectSame(t, "the stored form of "+a, sameQuantity(a, parsed.String()), true)
	})
}

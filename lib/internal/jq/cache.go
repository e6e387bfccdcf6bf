package jq

import (
	"encoding/json"
	"strconv"
	"strings"
	"sync"

	"github.com/hookset/hookset/lib/internal/core/jsonscan"
)

const variablePrefix = "$__literal"

// A Cache compiles filters once that differ only in the values that they compare or assign, as the patches of one run do.
// It is safe for concurrent use.
type Cache struct{ byShape sync.Map }

// Compile gives a filter with the same results as the function Compile.
func (c *Cache) Compile(text string) Filter {
	shape, literals := withVariables(text)
	if len(literals) == 0 {
		return Compile(text)
	}
	cached, isCached := c.byShape.Load(shape)
	if !isCached {
		variables := make([]string, len(literals))
		for i := range variables {
			variables[i] = variablePrefix + strconv.Itoa(i)
		}
		cached = compile(shape, variables)
		c.byShape.Store(shape, cached)
	}
	filter := cached.(Filter)
	if filter.compileErr != nil {
		return Compile(text) // for an error in the hook's own words
	}
	filter.literals = literals
	return filter
}

// withVariables puts a variable in the place of each JSON string, list or object that directly follows an equals sign.
// It returns no literals for a filter with a comment or an interpolation, in which it could not tell code from text.
func withVariables(text string) (_ string, literals []string) {
	if strings.Contains(text, variablePrefix) {
		return "", nil
	}
	shape := make([]byte, 0, len(text))
	for {
		at := strings.IndexAny(text, `"[{#`)
		if at < 0 {
			return string(append(shape, text...)), literals
		}
		followsEquals := at > 0 && text[at-1] == '='
		shape, text = append(shape, text[:at]...), text[at:]
		token := text[:1]
		if followsEquals || token == `"` || token == "#" {
			scanner := jsonscan.At(text, 0)
			// What is not JSON ends the search, since trying again at each bracket could take quadratic time.
			if token = scanner.Skip(); scanner.Err() != nil {
				return "", nil
			}
		}
		text = text[len(token):]
		if followsEquals {
			literals = append(literals, token)
			token = variablePrefix + strconv.Itoa(len(literals)-1) + " "
		}
		shape = append(shape, token...)
	}
}

func decodeLiterals(literals []string) []any {
	values := make([]any, len(literals))
	for i, literal := range literals {
		if literal[0] == '"' && !strings.Contains(literal, `\`) {
			values[i] = literal[1 : len(literal)-1]
			continue
		}
		decoder := json.NewDecoder(strings.NewReader(literal))
		decoder.UseNumber()            // which gojq reads as it reads a number in a filter
		_ = decoder.Decode(&values[i]) // it is valid
	}
	return values
}

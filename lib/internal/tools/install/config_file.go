package install

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/safeyaml"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// FileName is that of the Config in the current folder.
const FileName = "hookset.yaml"

const maxFileSize = 1 << 20

// FindFile returns the path of that file in a folder, or "". Its name may end in .yml, and be in any letter case.
func FindFile(dir string) (string, error) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed has no file to offer
	var found []string
	for _, entry := range entries {
		if name := strings.ToLower(entry.Name()); name == FileName || name == "hookset.yml" {
			found = append(found, filepath.Join(dir, entry.Name()))
		}
	}
	if len(found) > 1 {
		return "", fmt.Errorf("there are both %s; remove one, or choose with --file", strings.Join(found, " and "))
	}
	return strings.Join(found, ""), nil
}

// ReadFile gives the hooks' paths as seen from the current folder. Its errors quote no variable's value.
func ReadFile(path string) (Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return Config{}, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return Config{}, err
	}
	c, err := parseFile(text)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return c.MoveHooks(filepath.Dir(path), ".")
}

func parseFile(text []byte) (Config, error) {
	if len(text) > maxFileSize {
		return Config{}, errors.New("it is larger than the limit of 1 MiB")
	}
	c := Config{Variables: map[string]Variable{}}
	root, err := safeyaml.OnlyDocument(text)
	if err == nil {
		err = c.readKeys()(root)
	}
	return c, err
}

// A reader takes one value of the file.
type reader func(*yaml.Node) error

func (c *Config) readKeys() reader {
	return readFields(map[string]reader{
		"hooks": readList(&c.Hooks), "name": readText(&c.Name), "namespace": readText(&c.Namespace), "operator": c.readOperator,
		"image": readText(&c.Image), "base": readText(&c.Base), "platforms": readList(&c.Platforms),
		"bootstrap": readSwitch(&c.Bootstrap), "certManager": readSwitch(&c.CertManager), "crds": readSwitch(&c.CRDs),
		"allow": c.readAllow, "settings": c.readVariables(FromSettings), "env": c.readVariables(FromEnv),
		"resources": readFields(map[string]reader{"requests": readResources(&c.Requests), "limits": readResources(&c.Limits)}),
	})
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// eachEntry refuses a key that is given twice, also in another letter case if foldsCase is set.
func eachEntry(node *yaml.Node, foldsCase bool, read func(key string, value *yaml.Node) error) error {
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: want entries such as KEY: VALUE", node.Line)
	}
	seen := map[string]bool{}
	for entry := range slices.Chunk(node.Content, 2) {
		key, identity := entry[0].Value, entry[0].Value
		if foldsCase {
			identity = strings.ToLower(key)
		}
		if seen[identity] {
			return fmt.Errorf("line %d: %s is given twice", entry[0].Line, key)
		}
		seen[identity] = true
		if err := read(key, resolved(entry[1])); err != nil {
			return err
		}
	}
	return nil
}

func readFields(readers map[string]reader) reader {
	keys := slices.Sorted(maps.Keys(readers))
	return func(node *yaml.Node) error {
		return eachEntry(node, true, func(key string, value *yaml.Node) error {
			at := slices.IndexFunc(keys, func(known string) bool { return strings.EqualFold(known, key) })
			if at < 0 {
				return fmt.Errorf("unknown key %q; %s", key, suggest(key, keys, "the keys here are "+strings.Join(keys, ", ")))
			}
			if isNull(value) {
				return nil
			}
			if err := readers[keys[at]](value); err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
			return nil
		})
	}
}

// readText takes a number or a truth value as it is written.
func readText(text *string) reader {
	return func(node *yaml.Node) error {
		if node.Kind != yaml.ScalarNode || strings.HasPrefix(node.Tag, "!") && !strings.HasPrefix(node.Tag, "!!") {
			return fmt.Errorf("line %d: want one text, in quotes if it starts with !, [ or {", node.Line)
		}
		if !isNull(node) {
			*text = node.Value
		}
		return nil
	}
}

// readList takes one text as a list of one.
func readList(list *[]string) reader {
	return func(node *yaml.Node) error {
		items := []*yaml.Node{node}
		if node.Kind == yaml.SequenceNode {
			items = node.Content
		}
		for _, item := range items {
			var text string
			if err := readText(&text)(resolved(item)); err != nil {
				return err
			}
			if text != "" {
				*list = append(*list, text)
			}
		}
		return nil
	}
}

func readSwitch(choice **bool) reader {
	return func(node *yaml.Node) error {
		isOn, err := hook.ParseSwitch(node.Value)
		*choice = &isOn
		return err
	}
}

func (c *Config) readOperator(node *yaml.Node) error {
	c.Operator = strings.ToLower(node.Value)
	if c.Operator != protocol.ShellOperator && c.Operator != protocol.HooksetOperator {
		return errors.New("want " + protocol.ShellOperator + " or " + protocol.HooksetOperator)
	}
	return nil
}

func (c *Config) readAllow(node *yaml.Node) error {
	if err := readList(&c.Allow)(node); err != nil {
		return err
	}
	for _, text := range c.Allow {
		if _, err := program.ParseAllowed(text); err != nil {
			return fmt.Errorf("%q: %w; between [ and ], an entry with a comma needs quotes", text, err)
		}
	}
	return nil
}

func readResources(list *corev1.ResourceList) reader {
	return func(node *yaml.Node) error {
		quantities := map[string]string{}
		err := eachEntry(node, true, func(name string, value *yaml.Node) error {
			quantities[name] = value.Value
			return nil
		})
		if err == nil {
			*list, err = ParseResources(quantities)
		}
		return err
	}
}

func (c *Config) readVariables(origin Origin) reader {
	return func(node *yaml.Node) error {
		return eachEntry(node, false, func(name string, value *yaml.Node) error {
			if len(validation.IsEnvVarName(name)) > 0 {
				return fmt.Errorf("line %d: want a variable's name before the colon", value.Line)
			}
			if _, isGiven := c.Variables[name]; isGiven {
				return fmt.Errorf("%s is under both settings and env", name)
			}
			variable, err := readVariable(name, value)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			variable.Origin = origin
			c.Variables[name] = variable
			return nil
		})
	}
}

func readVariable(name string, node *yaml.Node) (variable Variable, _ error) {
	if node.Kind != yaml.MappingNode {
		err := readText(&variable.Value)(node)
		return variable, err
	}
	secret, key := "", name
	err := readFields(map[string]reader{"secret": readText(&secret), "key": readText(&key)})(node)
	if variable.Secret = secretSelector(secret, key); err != nil || variable.Secret == nil {
		return variable, fmt.Errorf("line %d: want a text in quotes, or a Secret as in {secret: my-secret, key: token}", node.Line)
	}
	return variable, nil
}

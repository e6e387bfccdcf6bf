package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/hookset/hookset/lib/internal/core/plural"
)

// A Kind is the custom kind of the template Operator. The zero value is the template's own.
type Kind struct {
	Name, Group   string
	ClusterScoped bool
}

// longestKind leaves room for "List" in the 63 characters of the list's kind.
const longestKind = 59

var kindPattern = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)

func (k Kind) check(template string) error {
	isReserved := strings.HasSuffix("."+k.Group, ".k8s.io") || strings.HasSuffix("."+k.Group, ".kubernetes.io")
	switch {
	case k != Kind{} && template != Operator:
		return errors.New("--kind, --group and --cluster-scoped need --template " + Operator)
	case k.Name != "" && (!kindPattern.MatchString(k.Name) || len(k.Name) > longestKind):
		return fmt.Errorf("the kind %q must be at most %d letters and digits, and start with a capital, as in Tenant", k.Name, longestKind)
	case slices.Contains([]string{"deployments", "services"}, plural.Of(k.Name)) || k.Name == "List":
		return fmt.Errorf("the kind %q would be mistaken for that of Kubernetes; choose another", k.Name)
	case k.Group != "" && (len(validation.IsDNS1123Subdomain(k.Group)) > 0 || !strings.Contains(k.Group, ".")):
		return fmt.Errorf("the group %q must be a domain in lower case, with a dot and without a version, as in platform.example.com", k.Group)
	case isReserved:
		return fmt.Errorf("the group %q is reserved for Kubernetes; use a domain of your own", k.Group)
	}
	return nil
}

const namespacePattern = "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"

// clusterScoped are the edits after which each object names the namespace of its children.
var clusterScoped = strings.NewReplacer(
	"scope: Namespaced", "scope: Cluster", "scope=Namespaced", "scope=Cluster",
	"\t// Leave replicas out", "\t// Namespace is where the Deployment and the Service go.\n\t// +kubebuilder:validation:Pattern=`"+namespacePattern+"`\n"+
		"\tNamespace string `json:\"namespace\"`\n\t// Leave replicas out",
	"              replicas:\n", "              namespace:\n                description: Namespace is where the Deployment and the Service go.\n"+
		"                pattern: "+namespacePattern+"\n                type: string\n              replicas:\n",
	"            - image\n", "            - image\n            - namespace\n",
	"metadata: {name: blog, namespace: default}\nspec: {image:", "metadata: {name: blog}\nspec: {namespace: default, image:",
	"Website default/blog", "Website blog",
	"\tout.SetCondition(", "\tmetadata := object{\"namespace\": site.Spec.Namespace}\n\tout.SetCondition(",
	`"kind": "Deployment", `, `"kind": "Deployment", "metadata": metadata, `,
	`"kind": "Service", `, `"kind": "Service", "metadata": metadata, `,
)

// rewrite gives a file of a template the hook's name and the kind.
func (p Project) rewrite(content string) string {
	if p.Template != Operator {
		return strings.ReplaceAll(content, placeholder, p.Name)
	}
	if p.Kind.ClusterScoped {
		content = clusterScoped.Replace(content)
	}
	kind := cmp.Or(p.Kind.Name, "Website")
	singular, resource := strings.ToLower(kind), plural.Of(kind)
	watchName := resource
	if isTaken(resource, content) {
		watchName = "resources"
	}
	return strings.NewReplacer(
		placeholder+".example.com", cmp.Or(p.Kind.Group, p.Name+".example.com"), placeholder, p.Name,
		"var websites ", "var "+watchName+" ", "{websites}", "{"+watchName+"}", "out, websites,", "out, "+watchName+",",
		"plural: websites", "plural: "+yamlText(resource), "singular: website", "singular: "+yamlText(singular), "kind: Website", "kind: "+yamlText(kind),
		"websites", resource, "website", singular, "Website", kind,
	).Replace(content)
}

// isTaken reports whether a name has a meaning in Go, in the source, or in the other files of its package.
func isTaken(name, source string) bool {
	isUsed := regexp.MustCompile(`\b` + name + `\b`).MatchString(source + " init spec testing time hooktest")
	return token.IsKeyword(name) || types.Universe.Lookup(name) != nil || (isUsed && !strings.HasPrefix(name, "website"))
}

// yamlText quotes a word that YAML would read as something else, such as On or Null.
func yamlText(word string) string {
	text, _ := yaml.Marshal(word) // a string cannot fail
	return strings.TrimSpace(string(text))
}

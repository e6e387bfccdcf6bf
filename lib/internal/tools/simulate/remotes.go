package simulate

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/statefile"
)

// writeRemotes lays other clusters out as hook.Input.Sandbox promises.
func writeRemotes(sandbox string, remotes map[string]*memcluster.Cluster) error {
	for name, cluster := range remotes {
		list := unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}}
		for _, o := range cluster.Objects() {
			list.Items = append(list.Items, *o)
		}
		content, err := list.MarshalJSON()
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(sandbox, url.PathEscape(name)+".json"), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// readRemotes brings the remotes up to date, and adds those that hooks have begun. One broken file
// does not cost the others their changes.
func readRemotes(sandbox string, remotes map[string]*memcluster.Cluster) error {
	entries, err := os.ReadDir(sandbox)
	for _, entry := range entries {
		err = errors.Join(err, readRemote(filepath.Join(sandbox, entry.Name()), remotes))
	}
	return err
}

func readRemote(path string, remotes map[string]*memcluster.Cluster) error {
	name, err := url.PathUnescape(strings.TrimSuffix(filepath.Base(path), ".json"))
	if err != nil {
		return err
	}
	content, err := statefile.ReadText(path, nil)
	if err != nil {
		return err
	}
	var list unstructured.UnstructuredList
	if list.UnmarshalJSON(content) != nil {
		return fmt.Errorf("the remote %q is no longer a v1 List", name) // the decoder's own error quotes all of it
	}
	objects := make([]memcluster.Object, len(list.Items))
	for i := range objects {
		objects[i] = &list.Items[i]
	}
	if remotes[name] == nil {
		remotes[name] = memcluster.New(nil)
	}
	remotes[name].Replace(objects)
	return nil
}

package simulate

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// writeRemotes lays other clusters out as hook.Input.Sandbox promises.
func writeRemotes(sandbox string, remotes map[string]kube.Objects) error {
	for name, objects := range remotes {
		list := unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}}
		for _, o := range objects.Sorted() {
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

// readRemotes brings the remotes up to date, adds those that hooks have begun, and returns them with their changes.
// One broken file does not cost the others their changes.
func readRemotes(sandbox string, remotes map[string]kube.Objects) (map[string]Cluster, error) {
	earlier := maps.Clone(remotes)
	entries, err := os.ReadDir(sandbox)
	for _, entry := range entries {
		err = errors.Join(err, readRemote(filepath.Join(sandbox, entry.Name()), remotes))
	}
	clusters := map[string]Cluster{}
	for name, objects := range remotes {
		before := kube.Objects{}
		for key := range objects {
			before[key] = nil
		}
		maps.Copy(before, earlier[name])
		clusters[name] = Cluster{Objects: objects, Changes: kube.Compare(before, objects)}
	}
	return clusters, err
}

func readRemote(path string, remotes map[string]kube.Objects) error {
	name, err := url.PathUnescape(strings.TrimSuffix(filepath.Base(path), ".json"))
	if err != nil {
		return err
	}
	content, err := kube.ReadText(path, nil)
	if err != nil {
		return err
	}
	var list unstructured.UnstructuredList
	if list.UnmarshalJSON(content) != nil {
		return fmt.Errorf("the remote %q is no longer a v1 List", name) // the decoder's own error quotes all of it
	}
	objects := kube.Objects{}
	for _, o := range list.Items {
		kube.Kind{}.DropEmptied(&o, remotes[name][kube.KeyOf(&o)])
		objects[kube.KeyOf(&o)] = &o
	}
	remotes[name] = objects
	return nil
}

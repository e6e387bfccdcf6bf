package engine

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/internal/tools/memcluster"
)

func asList(objects []memcluster.Object) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}}
	for _, o := range objects {
		list.Items = append(list.Items, *o)
	}
	return list
}

// writeSandbox lays other clusters out as hook.Input.Sandbox promises.
func writeSandbox(dir string, clusters map[string]*memcluster.Cluster) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, cluster := range clusters {
		content, err := asList(cluster.Objects()).MarshalJSON()
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, url.PathEscape(name)+".json"), content, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readSandbox brings the given clusters up to date, and adds those that hooks have begun.
func readSandbox(dir string, given map[string]*memcluster.Cluster) (map[string]*memcluster.Cluster, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	clusters := map[string]*memcluster.Cluster{}
	for _, entry := range entries {
		name, err := url.PathUnescape(strings.TrimSuffix(entry.Name(), ".json"))
		if err != nil {
			return nil, err
		}
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		var list unstructured.UnstructuredList
		if err := list.UnmarshalJSON(content); err != nil {
			return nil, withoutContent(err, true)
		}
		objects := make([]memcluster.Object, len(list.Items))
		for i := range objects {
			objects[i] = &list.Items[i]
		}
		if clusters[name] = given[name]; given[name] == nil {
			clusters[name] = memcluster.New(nil)
		}
		clusters[name].Replace(objects)
	}
	return clusters, nil
}

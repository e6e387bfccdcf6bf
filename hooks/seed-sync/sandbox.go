package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/hook"
)

// A sandboxCluster is a seed's cluster as one file, for runs that must not use the network.
type sandboxCluster struct {
	path    string
	objects unstructured.UnstructuredList
}

func sandboxConnector(dir string) func(*seed) (cluster, error) {
	return func(s *seed) (cluster, error) {
		// A recording's kubeconfig is a placeholder, and counts as usable.
		if _, err := parseKubeconfig(s.kubeconfig); err != nil && !bytes.HasPrefix(s.kubeconfig, []byte(hook.Redacted)) {
			return nil, err
		}
		c := &sandboxCluster{path: filepath.Join(dir, url.PathEscape(s.source.GetName())+".json")}
		c.objects.SetAPIVersion("v1")
		c.objects.SetKind("List")
		content, err := os.ReadFile(c.path)
		if errors.Is(err, fs.ErrNotExist) {
			return c, nil
		}
		if err != nil || c.objects.UnmarshalJSON(content) != nil {
			return nil, fmt.Errorf("%s is not a readable v1 List", c.path)
		}
		return c, nil
	}
}

func (c *sandboxCluster) get(ctx context.Context, k kind, namespace, name string) (object, error) {
	objects, err := c.list(ctx, k, namespace)
	return named(objects, name), err
}

func (c *sandboxCluster) list(_ context.Context, k kind, namespace string) (objects []object, _ error) {
	for _, item := range c.objects.Items {
		if item.GetKind() == k.name && item.GetNamespace() == namespace {
			objects = append(objects, item.DeepCopy())
		}
	}
	return objects, nil
}

func (c *sandboxCluster) apply(_ context.Context, change change) error {
	next := change.object.DeepCopy()
	c.objects.Items = slices.DeleteFunc(c.objects.Items, func(item unstructured.Unstructured) bool {
		return item.GetKind() == next.GetKind() && item.GetNamespace() == next.GetNamespace() && item.GetName() == next.GetName()
	})
	if change.verb == remove {
		next.SetDeletionTimestamp(new(metav1.Now()))
	}
	if next.GetDeletionTimestamp() == nil || len(next.GetFinalizers()) > 0 {
		c.objects.Items = append(c.objects.Items, *next)
	}
	content, err := c.objects.MarshalJSON()
	if err != nil {
		return err
	}
	return os.WriteFile(c.path, content, 0o600)
}

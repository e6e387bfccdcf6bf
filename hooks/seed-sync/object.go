package main

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	kubermaticAPI = "kubermatic.k8c.io/v1"

	syncFinalizer    = "kubermatic.k8c.io/cleanup-seed-sync"
	cleanupFinalizer = "kubermatic.k8c.io/cleanup"
	orphanAnnotation = "hookset.io/orphan"
	managedByLabel   = "app.kubernetes.io/managed-by"
	managerName      = "kkp-seed-sync-controller"
)

// An object stays unstructured, so that a copy keeps the fields of every Kubermatic version.
type object = *unstructured.Unstructured

type kind struct {
	apiVersion, name, resource string
	content                    string // the field that is copied besides labels and annotations
}

var (
	namespaceKind     = kind{"v1", "Namespace", "namespaces", ""}
	secretKind        = kind{"v1", "Secret", "secrets", "data"}
	seedKind          = kind{kubermaticAPI, "Seed", "seeds", "spec"}
	configurationKind = kind{kubermaticAPI, "KubermaticConfiguration", "kubermaticconfigurations", "spec"}
)

func (k kind) new(namespace, name string) object {
	o := &unstructured.Unstructured{}
	o.SetAPIVersion(k.apiVersion)
	o.SetKind(k.name)
	o.SetNamespace(namespace)
	o.SetName(name)
	return o
}

func (k kind) groupVersionResource() schema.GroupVersionResource {
	return schema.FromAPIVersionAndKind(k.apiVersion, k.name).GroupVersion().WithResource(k.resource)
}

// named returns nil if no object has the name.
func named(objects []object, name string) object {
	if i := slices.IndexFunc(objects, func(o object) bool { return o.GetName() == name }); i >= 0 {
		return objects[i]
	}
	return nil
}

func without(finalizers []string, unwanted string) []string {
	return slices.DeleteFunc(slices.Clone(finalizers), func(finalizer string) bool { return finalizer == unwanted })
}

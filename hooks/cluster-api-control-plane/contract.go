package main

import (
	"errors"
	"path"
	"strings"

	"github.com/hookset/hookset/lib/hook"
)

// A contract is a version of the rules by which Cluster API reads a control plane's status.
type contract string

const (
	v1beta1 contract = "v1beta1"
	v1beta2 contract = "v1beta2"
)

func parseContract(text string) (contract, error) {
	c := contract(strings.ToLower(text))
	if c != v1beta1 && c != v1beta2 {
		return "", errors.New("want v1beta1 or v1beta2")
	}
	return c, nil
}

// flags are the status fields to set to true.
func (c contract) flags() hook.Fields {
	flags := hook.Fields{
		hook.Field("status", "initialized"),
		hook.Field("status", "ready"),
		hook.Field("status", "externalManagedControlPlane"),
	}
	if c == v1beta2 {
		flags = append(flags, hook.Field("status", "initialization", "controlPlaneInitialized"))
	}
	return flags
}

// crdLabels makes Cluster API read the flags that are set. It follows the newest contract that the
// CRD has a label for, and the label's value is the version of the kind to use.
func (c contract) crdLabels(apiVersion string) map[string]string {
	labels := map[string]string{v1beta2.label(): ""}
	labels[c.label()] = path.Base(apiVersion)
	return labels
}

func (c contract) label() string { return "cluster.x-k8s.io/" + string(c) }

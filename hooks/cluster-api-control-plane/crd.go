package main

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/names"
)

// problemsGauge counts the causes in the control plane's CRD for which Cluster API would wait for ever, by reason.
const problemsGauge = "hookset_control_plane_crd_problems"

const unlabelled, pruned = "unlabelled", "pruned"

var (
	managedFields = hook.Field("metadata", "managedFields").Each("fieldsV1")

	versions  = hook.Field("spec", "versions").Each("name", "schema")
	keepsAll  = hook.Field("spec", "preserveUnknownFields")
	crdLabels = map[contract]hook.Path{
		v1beta1: hook.Field("metadata", "labels", v1beta1.label()),
		v1beta2: hook.Field("metadata", "labels", v1beta2.label()),
	}
)

// A definition is the control plane's CRD. Only that can tell a flag which is pruned from one whose write is refused.
type definition struct {
	watch   hook.Watch
	version string
}

func newDefinition(apiVersion, kind string) definition {
	group, version, _ := strings.Cut(apiVersion, "/")
	return definition{version: version, watch: hook.Watch{
		Name: "crd", APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Names: []string{names.Plural(kind) + "." + group},
		Fields: hook.Fields{versions, keepsAll, crdLabels[v1beta1], crdLabels[v1beta2]}, SkipUID: true, Optional: true,
	}}
}

func (d definition) checks() []hook.Check {
	name := d.watch.Names[0]
	return []hook.Check{
		{Reason: unlabelled, Passed: "the CRD has the label of a contract", Fix: "kubectl label crd " + name + " " + v1beta2.label() + "=" + d.version},
		{Reason: pruned, Passed: "the CRD keeps the fields that its contract needs", Fix: "add that field to the schema with kubectl edit crd " + name},
	}
}

// keptFlags are those of both contracts that the API server stores. Without a CRD in sight, that is all of them.
func (d definition) keptFlags(in *hook.Input, out *hook.Output) []flag {
	flags := both.flags()
	problems := out.Tally(problemsGauge, unlabelled, pruned)
	for crd := range in.Snapshot(d.watch) {
		isPruned := func(f flag) bool { return d.prunes(crd, f) }
		flags = slices.DeleteFunc(flags, isPruned)
		followed, isLabelled := contractOf(crd)
		if !isLabelled {
			problems.Add(crd.Ref(), unlabelled, "the CRD has the label of neither contract, so Cluster API cannot read its objects")
			continue
		}
		for _, f := range followed.awaitedFlags() {
			if isPruned(f) {
				problems.Add(crd.Ref(), pruned, "the CRD lacks the field "+strings.Join(f, ".")+", which its contract "+string(followed)+" needs")
			}
		}
	}
	return flags
}

// contractOf returns the newest one for which the CRD has a label, as Cluster API does.
func contractOf(crd hook.Object) (_ contract, isLabelled bool) {
	for _, c := range []contract{v1beta2, v1beta1} {
		if crd.Text(crdLabels[c]) != "" {
			return c, true
		}
	}
	return both, false
}

func (d definition) prunes(crd hook.Object, f flag) bool {
	for served := range crd.List(versions) {
		schema := served.Get("schema.openAPIV3Schema")
		if served.Get("name").Str == d.version && schema.IsObject() && !crd.Get(keepsAll).Bool() {
			return !keeps(schema, f)
		}
	}
	return false
}

// keeps follows the API server's pruning through a structural schema.
func keeps(schema gjson.Result, keys []string) bool {
	if len(keys) == 0 {
		return true
	}
	if property := schema.Get("properties").Get(keys[0]); property.Exists() {
		return keeps(property, keys[1:])
	}
	if others := schema.Get("additionalProperties"); others.IsObject() || others.Bool() {
		return keeps(others, keys[1:])
	}
	return schema.Get("x-kubernetes-preserve-unknown-fields").Bool()
}

// isHidden finds the newer flag if it is stored, and the snapshot lacks it. A watch that was open before the CRD
// gained the field goes on pruning it, but still shows in managedFields that it has been written.
func isHidden(controlPlane hook.Object, f flag) bool {
	if !slices.Equal(f, controlPlaneInitialized) || controlPlane.Get(hook.Field(f...)).Exists() {
		return false
	}
	for entry := range controlPlane.List(managedFields) {
		if entry.Get("fieldsV1.f:" + strings.Join(f, ".f:")).Exists() {
			return true
		}
	}
	return false
}

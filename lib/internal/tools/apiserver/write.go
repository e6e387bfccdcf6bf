package apiserver

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"

	"github.com/tidwall/sjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// write stores an object with all that it was given. The API server would choose the uid and the times
// itself, and drop the status, so an object that has any of those goes straight into etcd.
func (c *Cluster) write(ctx context.Context, o kube.Object) error {
	k, client, err := c.resourceOf(o)
	if err != nil {
		return err
	}
	isCRD := k.GroupKind() == definition // its status is the API server's own record of serving it
	isDump := o.GetUID() != "" && o.GetResourceVersion() != ""
	if isDump && !isCRD {
		return c.writeToEtcd(ctx, k, o) // an API server has accepted it, and may refuse to create it in this state
	}
	manifest := kube.Manifest(o)
	options := metav1.CreateOptions{}
	// Before a conversion webhook is there, the server would drop the fields that its stored version lacks.
	needsConversion := c.stored == nil && slices.ContainsFunc(c.defined, func(other kube.Kind) bool {
		return other.Resource() == k.Resource() && !other.Stored
	})
	if !isCRD && (hasServerFields(o) || requesterFields(o) != nil || needsConversion) {
		options.DryRun = []string{metav1.DryRunAll}
	}
	created, err := client.Create(ctx, manifest, options)
	if apierrors.IsAlreadyExists(err) {
		return mergeInto(ctx, client, manifest)
	}
	if err != nil || options.DryRun == nil {
		return err
	}
	if needsConversion {
		manifest.Object["metadata"] = created.Object["metadata"]
		created = manifest
	}
	for _, keys := range append(requesterFields(o), serverFields...) {
		if value, found, _ := unstructured.NestedFieldNoCopy(o.Object, keys...); found && value != nil {
			if err := unstructured.SetNestedField(created.Object, value, keys...); err != nil {
				return err
			}
		}
	}
	return c.writeToEtcd(ctx, k, created)
}

// request creates an object as a client must, who cannot choose its uid and times.
func (c *Cluster) request(ctx context.Context, o kube.Object) error {
	k, client, err := c.resourceOf(o)
	if err != nil {
		return err
	}
	manifest := kube.Manifest(o)
	created, err := client.Create(ctx, manifest, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return mergeInto(ctx, client, manifest)
	}
	if status, _ := o.Object["status"].(map[string]any); err != nil || !k.HasStatus || k.GroupKind() == definition || !holdsValue(status) {
		return err
	}
	patch, err := json.Marshal(map[string]any{"status": o.Object["status"]})
	if err == nil {
		_, err = client.Patch(ctx, created.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	}
	return err
}

var serverFields = [][]string{
	{"metadata", "uid"}, {"metadata", "creationTimestamp"}, {"metadata", "deletionTimestamp"}, {"metadata", "generation"}, {"status"},
}

// requesterFields are those of a certificate request that the API server would fill with the Admin.
func requesterFields(o kube.Object) [][]string {
	if name, _, _ := unstructured.NestedString(o.Object, "spec", "username"); name == "" || o.GetKind() != "CertificateSigningRequest" {
		return nil
	}
	return [][]string{{"spec", "username"}, {"spec", "groups"}}
}

// hasServerFields passes over the null time and the empty status that kubectl create --dry-run writes.
func hasServerFields(o kube.Object) bool {
	status, _ := o.Object["status"].(map[string]any)
	return o.GetUID() != "" || o.GetDeletionTimestamp() != nil || o.GetGeneration() != 0 || !o.GetCreationTimestamp().Time.IsZero() || holdsValue(status)
}

func holdsValue(members map[string]any) bool {
	for _, member := range members {
		if inner, isObject := member.(map[string]any); !isObject || holdsValue(inner) {
			return true
		}
	}
	return false
}

func mergeInto(ctx context.Context, client dynamic.ResourceInterface, manifest kube.Object) error {
	patch, err := manifest.MarshalJSON()
	if err == nil {
		_, err = client.Patch(ctx, manifest.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}

// writeToEtcd goes past all checks.
func (c *Cluster) writeToEtcd(ctx context.Context, k kube.Kind, o kube.Object) error {
	if path.Base(o.GetName()) != o.GetName() {
		return errors.New("a name cannot hold a slash")
	}
	o = o.DeepCopy()
	o.SetResourceVersion("") // etcd's own revision stands for it
	value, err := o.MarshalJSON()
	if err != nil {
		return err
	}
	return c.store.put(ctx, c.prefixOf(k)+path.Join(o.GetNamespace(), o.GetName()), value)
}

// Patch applies a merge patch to the object that o names, and to its status.
func (c *Cluster) Patch(ctx context.Context, o kube.Object, patch []byte) error {
	if c.isLeftOut(o) {
		next, err := kube.Assume(o.GetAPIVersion(), o.GetKind()).Merge(c.shown.Objects[kube.KeyOf(o)], patch)
		if err == nil {
			c.shown.Put(kube.KeyOf(o), next)
		}
		return err
	}
	k, client, err := c.resourceOf(o)
	if err != nil {
		return err
	}
	if k.GroupKind() == definition {
		// Only the operator here may be the CRD's conversion webhook.
		if patch, err = sjson.DeleteBytes(patch, "spec.conversion"); err != nil {
			return err
		}
	}
	if _, err := client.Patch(ctx, o.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return err
	}
	if k.GroupKind() == definition {
		return c.awaitKinds(ctx, kube.KindsOfCRD(o))
	}
	if k.HasStatus && o.Object["status"] != nil {
		_, err = client.Patch(ctx, o.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	}
	if apierrors.IsNotFound(err) {
		return nil // the patch has removed its last finalizer
	}
	if err != nil {
		return err
	}
	return c.awaitPolicies(ctx, []kube.Object{o})
}

// Delete asks for the deletion of the object that o names.
func (c *Cluster) Delete(ctx context.Context, o kube.Object) error {
	if c.isLeftOut(o) {
		c.shown.Put(kube.KeyOf(o), nil)
		return nil
	}
	_, client, err := c.resourceOf(o)
	if err != nil {
		return err
	}
	return client.Delete(ctx, o.GetName(), metav1.DeleteOptions{})
}

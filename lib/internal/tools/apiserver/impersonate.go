package apiserver

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/hookset/hookset/lib/internal/tools/program"
)

// As makes the changes of act as another user, who may do everything meanwhile. An empty name means the Admin.
func (c *Cluster) As(ctx context.Context, name string, groups []string, act func() error) error {
	if name == "" {
		return act()
	}
	config := c.restConfig(Admin)
	config.Impersonate = rest.ImpersonationConfig{UserName: name, Groups: groups}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	if err := c.bindAsAdmin(ctx, name, config); err != nil {
		return err
	}
	admin := c.dynamic
	defer func() { c.dynamic = admin }()
	c.dynamic = client
	return act()
}

// bindAsAdmin binds the user by name, since a group for that would show in the requests.
func (c *Cluster) bindAsAdmin(ctx context.Context, name string, config *rest.Config) error {
	binding := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": rbacv1.SchemeGroupVersion.String(), "kind": "ClusterRoleBinding",
		"roleRef":  map[string]any{"apiGroup": rbacv1.GroupName, "kind": "ClusterRole", "name": "cluster-admin"},
		"subjects": []any{map[string]any{"apiGroup": rbacv1.GroupName, "kind": rbacv1.UserKind, "name": name}},
	}}
	binding.SetName("hookctl-user")
	binding.SetUID(uuid.NewUUID())
	binding.SetCreationTimestamp(metav1.Now())
	if err := c.overwrite(ctx, binding); err != nil {
		return err
	}
	return awaitRights(ctx, config, program.Need{Target: program.Target{APIVersion: "*/"}, Resource: "*", Verbs: []string{"*"}})
}

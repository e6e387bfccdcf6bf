package apiserver

import (
	"context"
	"fmt"
	"net"
	"regexp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// webhooksOff keeps the API server from the servers that a state's webhook configurations name. They
// are not here, or must not hear of this cluster.
const webhooksOff = "--disable-admission-plugins=ValidatingAdmissionWebhook,MutatingAdmissionWebhook"

// Webhooks are those that an operator on loopback has registered.
type Webhooks struct {
	// Configuration is the name of its validating and of its mutating configuration.
	Configuration string
	// Converted names the CRDs that it converts.
	Converted                     []string
	AdmissionPort, ConversionPort string
	// Admits reports whether an admission webhook may be called for a kind.
	Admits func(kube.Kind) bool
}

func isWebhookConfiguration(kind kube.Key) bool {
	return kind.Group == admissionv1.GroupName && (kind.Kind == "ValidatingWebhookConfiguration" || kind.Kind == "MutatingWebhookConfiguration")
}

func (w *Webhooks) converts(k kube.Kind) bool {
	return w != nil && slices.Contains(w.Converted, k.FullName())
}

// CallWebhooks points an operator's webhooks at its ports, and takes all other webhook configurations
// out of the server. It restarts the API server, so that all of this is in force when it returns.
func (c *Cluster) CallWebhooks(ctx context.Context, webhooks Webhooks) error {
	if err := c.setWebhooks(ctx, &webhooks); err != nil {
		return err
	}
	served := len(c.Kinds.Served())
	c.flags = slices.DeleteFunc(slices.Clone(c.flags), func(flag string) bool { return flag == webhooksOff })
	if err := c.Restart(ctx, func() {}); err != nil {
		return err
	}
	err := await(ctx, "the API server to serve its kinds again", func() (bool, error) {
		isUp := c.discover(ctx) == nil // the first request may find a connection to the old process
		return isUp && len(c.Kinds.Served()) >= served, nil
	})
	if err != nil {
		return err
	}
	return c.Sync(ctx)
}

// DropAdmission removes the admission webhooks of an earlier operator, which would refuse what the next one writes at its start.
func (c *Cluster) DropAdmission(ctx context.Context) error {
	if c.webhooks == nil {
		return nil
	}
	_, err := c.removeConfigurations(ctx, "")
	return err
}

// DropConversions is for an operator without webhooks, after one that had some.
func (c *Cluster) DropConversions(ctx context.Context) error {
	if c.webhooks == nil {
		return nil
	}
	return c.setWebhooks(ctx, &Webhooks{Admits: func(kube.Kind) bool { return false }})
}

// removeConfigurations deletes every webhook configuration but the named one, which may be "".
func (c *Cluster) removeConfigurations(ctx context.Context, except string) (kept []kube.Object, _ error) {
	for _, k := range c.Kinds.Served() {
		if k.Version != "v1" || !isWebhookConfiguration(kube.Key{GroupKind: k.GroupKind()}) {
			continue
		}
		configurations, err := c.list(ctx, k)
		if err != nil {
			return nil, err
		}
		for _, o := range configurations {
			c.expect(o)
			if o.GetName() == except {
				kept = append(kept, o.DeepCopy())
			} else if err := c.dynamic.Resource(k.Resource()).Delete(ctx, o.GetName(), metav1.DeleteOptions{}); err != nil {
				return nil, err
			}
		}
	}
	return kept, nil
}

func (c *Cluster) setWebhooks(ctx context.Context, next *Webhooks) error {
	converted := next.Converted
	if c.webhooks != nil {
		converted = slices.Concat(converted, c.webhooks.Converted)
	}
	c.webhooks = next
	// So far the server has only renamed the version of such an object, so the next Sync must read it anew.
	for key, o := range c.stored {
		if k, served := c.Kinds.Known(o.GetAPIVersion(), o.GetKind()); served && next.converts(k) {
			c.expected[key] = true
			delete(c.stored, key)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(converted))) {
		crd, err := c.dynamic.Resource(definitions).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return err
		}
		if slices.Contains(next.Converted, name) {
			webhook, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "conversion", "webhook")
			pointAt(webhook, next.ConversionPort)
		} else {
			crd = withoutConversion(crd)
		}
		if err := c.overwrite(ctx, crd); err != nil {
			return err
		}
	}
	own, err := c.removeConfigurations(ctx, next.Configuration)
	for _, configuration := range own {
		webhooks, _ := configuration.Object["webhooks"].([]any)
		for _, webhook := range webhooks {
			pointAt(webhook, next.AdmissionPort)
		}
		if err := c.overwrite(ctx, configuration); err != nil {
			return err
		}
	}
	return err
}

// pointAt replaces a webhook's Service, to which nothing routes here, by an address on loopback.
func pointAt(webhook any, port string) {
	fields, _ := webhook.(map[string]any)
	if path, hasService, _ := unstructured.NestedString(fields, "clientConfig", "service", "path"); hasService {
		unstructured.RemoveNestedField(fields, "clientConfig", "service")
		_ = unstructured.SetNestedField(fields, "https://"+net.JoinHostPort(host.Loopback, port)+path, "clientConfig", "url") // clientConfig is an object
	}
}

// overwrite stores an object that is none of the hooks' doing, past any webhook that is in force.
func (c *Cluster) overwrite(ctx context.Context, o kube.Object) error {
	k, _, err := c.resourceOf(o)
	if err != nil {
		return err
	}
	c.expect(o)
	return c.writeToEtcd(ctx, k, o)
}

var denial = regexp.MustCompile(`admission webhook "[^"]*" denied the request`)

// IsDenial reports whether an error is an admission webhook's answer.
func IsDenial(err error) bool { return err != nil && denial.MatchString(err.Error()) }

// Read returns objects in one version of their kind, as the server converts them.
func (c *Cluster) Read(ctx context.Context, objects []kube.Object, version kube.Kind) (read []kube.Object, _ error) {
	listed := map[kube.Key]kube.Object{}
	err := kube.EachObject(ctx, c.dynamic.Resource(version.Resource()), metav1.ListOptions{}, func(o kube.Object) { listed[kube.KeyOf(o)] = o })
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		found := listed[kube.KeyOf(o)]
		if found == nil {
			return nil, fmt.Errorf("%s is gone", kube.KeyOf(o))
		}
		read = append(read, found)
	}
	return read, nil
}

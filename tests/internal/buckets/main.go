// Command buckets stands for a user's operator of an outside API. Each call of its Reconcile makes one request.
package main

import (
	"crypto/rand"
	"errors"
	"net/http"

	"github.com/hookset/hookset/lib/hook"
)

type status struct {
	Region string `json:"region,omitempty"`
}

type bucket struct {
	Spec struct {
		Region string `json:"region"`
		// Quota names a ConfigMap.
		Quota string `json:"quota"`
	} `json:"spec"`
	Status status `json:"status"`
}

var (
	apiURL  = hook.Setting{Name: "API_URL", Help: "where the buckets are"}
	quotas  = hook.Watch{Name: "quotas", APIVersion: "v1", Kind: "ConfigMap", Namespaces: []string{"default"}, Fields: hook.Fields{hook.Field("data")}}
	buckets = hook.Watch{Name: "buckets", APIVersion: "example.com/v1", Kind: "Bucket", Namespaces: []string{"default"}, Fields: hook.FieldsOf[bucket]()}.
		WithConditions().WithChildren(hook.Watch{Name: "secrets", APIVersion: "v1", Kind: "Secret"})
)

func main() {
	hook.Main(hook.Hook{Name: "buckets", Summary: "Keeps buckets.", Settings: []hook.Setting{apiURL}, Setup: setup})
}

func setup(settings hook.Settings) (hook.Job, error) {
	return hook.Job{Watches: []hook.Watch{buckets, quotas}, Run: func(in *hook.Input, out *hook.Output) error {
		hook.Reconcile(in, out, buckets, func(owner hook.Object, out *hook.Output) error {
			if err := reconcile(owner, out); err != nil || in.Offline() {
				return err
			}
			return request(settings.Get(apiURL) + "/" + owner.Namespace() + "/" + owner.Name())
		})
		return nil
	}}, nil
}

type object = map[string]any

func reconcile(owner hook.Object, out *hook.Output) error {
	b, err := hook.Decode[bucket](owner)
	if err != nil {
		return err
	}
	if _, exists := hook.Lookup(out, quotas, owner.Namespace(), b.Spec.Quota); !exists {
		return errors.New("the quota does not exist")
	}
	password := object{"apiVersion": "v1", "kind": "Secret", "stringData": object{"password": rand.Text()}}
	out.SetCondition(owner, hook.Own(out, owner, hook.Once(password)))
	out.SetStatus(owner, status{Region: b.Spec.Region})
	out.Gauge("buckets", 1, map[string]string{"region": b.Spec.Region})
	return nil
}

func request(url string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		err = errors.New("the API answers " + response.Status)
	}
	return errors.Join(err, response.Body.Close())
}

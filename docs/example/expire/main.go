// Command expire ends the lease that a ConfigMap stands for: first in an outside API, then in the cluster.
package main

import (
	"errors"
	"net/http"
	"time"

	"github.com/hookset/hookset/lib/hook"
)

var (
	apiURL = hook.Setting{Name: "API_URL", Default: "https://leases.example.com", Help: "the API that holds the leases"}
	token  = hook.Setting{Name: "API_TOKEN", Secret: true, Help: "its bearer token"}
	end    = hook.Field("data", "expires")
	leases = hook.Watch{Name: "leases", APIVersion: "v1", Kind: "ConfigMap", Fields: hook.Fields{end, hook.Field("metadata", "deletionTimestamp")},
		LabelSelector: []hook.LabelRule{{Key: "example.com/lease", Operator: "Exists"}}}
)

func main() {
	hook.Main(hook.Hook{Name: "expire", Summary: "Ends expired leases.", Settings: []hook.Setting{apiURL, token}, Setup: setup})
}

func setup(s hook.Settings) (hook.Job, error) {
	run := func(in *hook.Input, out *hook.Output) error {
		hook.Reconcile(in, out, leases, func(lease hook.Object, out *hook.Output) error { return expire(in, s, lease, out) })
		return nil
	}
	return hook.Job{Tick: time.Second, Run: run, Watches: []hook.Watch{leases}, Writes: []hook.Permission{leases.Permit("delete")}}, nil
}

// expire is safe to repeat, since a lease that is gone counts as released.
func expire(in *hook.Input, s hook.Settings, lease hook.Object, out *hook.Output) error {
	at, err := time.Parse(time.RFC3339, lease.Text(end))
	if err != nil || lease.Deleting() {
		return err
	}
	if in.Now().Before(at) {
		out.RunAt(at)
		return nil
	}
	out.DeleteInBackground(lease.Ref()) // dropped if the release fails
	request, err := http.NewRequest(http.MethodDelete, s.Get(apiURL)+"/"+lease.Namespace()+"/"+lease.Name(), nil)
	if err != nil || in.Offline() {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+s.Get(token))
	response, err := (&http.Client{Timeout: 5 * time.Second}).Do(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	if response.StatusCode >= 300 && response.StatusCode != http.StatusNotFound {
		return errors.New("the API answers " + response.Status)
	}
	return nil
}

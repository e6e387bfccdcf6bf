package kube

import "testing"

func TestPlural(t *testing.T) {
	for kind, want := range map[string]string{
		"Gateway": "gateways", "AccessKey": "accesskeys", "Policy": "policies", "Seed": "seeds", "GatewayClass": "gatewayclasses",
		"Sandbox": "sandboxes", "Mesh": "meshes", "Elasticsearch": "elasticsearches", "Prometheus": "prometheuses", "Redis": "redises",
		"Alias": "aliases", "Analysis": "analyses", "Settings": "settings", "ExternalDNS": "externaldnses", "HTTPProxy": "httpproxies",
	} {
		if got := Guess("example.com/v1", kind).Name; got != want {
			t.Errorf("%s: got %s, want %s", kind, got, want)
		}
	}
	for _, kind := range builtInKinds(newestMinor) {
		if got := Guess("example.com/v1", kind.Kind).Name; got != kind.Name {
			t.Errorf("%s: got %s, want %s", kind.Kind, got, kind.Name)
		}
	}
}

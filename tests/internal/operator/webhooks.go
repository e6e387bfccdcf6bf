package operator

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

// webhookServers are the operator's two: the start of each one's variables, and its default folder and port.
var webhookServers = []struct{ prefix, folder, port string }{
	{"VALIDATING_WEBHOOK_", "/validating-certs", "9680"},
	{"CONVERSION_WEBHOOK_", "/conversion-certs", "9681"},
}

// StartWebhooks is Start for a Deployment with webhooks. It does the jobs of the kubelet and kube-proxy:
// it mounts the Secret, and routes each Service to a loopback port. The API server still checks the
// certificate against the Service's name. It returns when the operator has registered.
func (o *Operator) StartWebhooks(cluster *testcluster.Cluster, deployment hook.Ref) *Operator {
	o.t.Helper()
	template := cluster.Get(deployment).Get("spec.template")
	ports := map[string]string{} // by Service
	for _, server := range webhookServers {
		name := template.Get(`spec.containers.0.env.#(name=="` + server.prefix + `SERVICE_NAME").value`).Str
		if name == "" {
			continue
		}
		o.mount(cluster, deployment.Namespace, template.Get("spec"), server.prefix, server.folder)
		ports[name] = ReservePort(o.t)
		o.env = append(o.env, server.prefix+"LISTEN_ADDRESS=127.0.0.1", server.prefix+"LISTEN_PORT="+ports[name])
		service := hook.Ref{APIVersion: "v1", Kind: "Service", Namespace: deployment.Namespace, Name: name}
		cluster.Expect(service, "spec.selector", template.Get("metadata.labels").Raw)
		cluster.Expect(service, "spec.ports.#(port==443).targetPort", template.Get("spec.containers.0.ports.#(containerPort=="+server.port+").name").Str)
		cluster.Patch(service, "spec: {type: ExternalName, externalName: 127.0.0.1}")
	}
	o.Start()
	testcluster.Eventually(o.t, "the operator to register its webhooks", func() bool { return o.Fetch("/") != "" })
	for _, kind := range []string{"validatingwebhookconfiguration", "mutatingwebhookconfiguration", "customresourcedefinition"} {
		for _, object := range gjson.Get(cluster.Kubectl("", "get", kind, "--output=json").OK(o.t), "items").Array() {
			if patch := portPatch(object, ports); patch != "[]" {
				cluster.Kubectl("", "patch", kind, object.Get("metadata.name").Str, "--type=json", "--patch="+patch).OK(o.t)
			}
		}
	}
	return o
}

func (o *Operator) mount(cluster *testcluster.Cluster, namespace string, pod gjson.Result, prefix, folder string) {
	volume := pod.Get(`containers.0.volumeMounts.#(mountPath=="` + folder + `").name`).Str
	data := cluster.Get(testcluster.Secret(namespace, pod.Get(`volumes.#(name=="`+volume+`").secret.secretName`).Str)).Get("data").Map()
	for variable, key := range map[string]string{"SERVER_CERT": "tls.crt", "SERVER_KEY": "tls.key", "CA": "ca.crt"} {
		content, err := base64.StdEncoding.DecodeString(data[key].Str)
		programs.Must(o.t, err)
		o.env = append(o.env, prefix+variable+"="+programs.WriteFile(o.t, o.path(folder, key), string(content)))
	}
}

func portPatch(object gjson.Result, ports map[string]string) string {
	places := []string{"spec.conversion.webhook"}
	for i := range object.Get("webhooks").Array() {
		places = append(places, fmt.Sprint("webhooks.", i))
	}
	var steps []string
	for _, place := range places {
		if port := ports[object.Get(place+".clientConfig.service.name").Str]; port != "" {
			steps = append(steps, `{"op":"add","path":"/`+strings.ReplaceAll(place, ".", "/")+`/clientConfig/service/port","value":`+port+`}`)
		}
	}
	return "[" + strings.Join(steps, ",") + "]"
}

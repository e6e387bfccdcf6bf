package testoperator

import (
	"encoding/base64"
	"os"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

// webhookServers are the operator's two: the start of each one's variables, and its default folder and port.
var webhookServers = []struct{ prefix, folder, port string }{
	{"VALIDATING_WEBHOOK_", "/validating-certs", "9680"},
	{"CONVERSION_WEBHOOK_", "/conversion-certs", "9681"},
}

var certificateFiles = map[string]string{"SERVER_CERT": "tls.crt", "SERVER_KEY": "tls.key", "CA": "ca.crt"}

// StartWebhooks is Start for a Deployment with webhooks. It returns when the operator is ready.
func (o *Operator) StartWebhooks(cluster *testcluster.Cluster, deployment hook.Ref) *Operator {
	o.t.Helper()
	o.WithWebhooks(cluster, deployment).Start()
	testcluster.Eventually(o.t, "the operator to be ready", o.IsReady)
	return o
}

// IsReady asks the page that both operators serve once they are.
func (o *Operator) IsReady() bool { return o.Fetch("/") != "" }

// WithWebhooks mounts the Secret as a kubelet would, and has the Services that select the pod lead to it
// while it is ready or ends. Call it before Start.
func (o *Operator) WithWebhooks(cluster *testcluster.Cluster, deployment hook.Ref) *Operator {
	o.t.Helper()
	template := cluster.Get(deployment).Get("spec.template")
	addresses := map[string]string{} // by the name of the container's port
	for _, server := range webhookServers {
		port := ReservePort(o.t)
		addresses[template.Get("spec.containers.0.ports.#(containerPort=="+server.port+").name").Str] = "127.0.0.1:" + port
		o.env = append(o.env, server.prefix+"LISTEN_ADDRESS=127.0.0.1", server.prefix+"LISTEN_PORT="+port)
		for variable, key := range certificateFiles {
			o.env = append(o.env, server.prefix+variable+"="+o.path(server.folder, key))
		}
	}
	o.MountCertificate(cluster, deployment)
	cluster.AddEndpoint(func(service corev1.Service, port corev1.ServicePort) string {
		for key, value := range service.Spec.Selector {
			if template.Get("metadata.labels."+gjson.Escape(key)).Str != value {
				return ""
			}
		}
		if service.Namespace != deployment.Namespace || len(service.Spec.Selector) == 0 || !o.isEnding.Load() && !o.IsReady() {
			return ""
		}
		return addresses[port.TargetPort.StrVal]
	})
	return o
}

// MountCertificate brings the files of the pod's Secret up to date.
func (o *Operator) MountCertificate(cluster *testcluster.Cluster, deployment hook.Ref) {
	pod := cluster.Get(deployment).Get("spec.template.spec")
	for _, server := range webhookServers {
		volume := pod.Get(`containers.0.volumeMounts.#(mountPath=="` + server.folder + `").name`)
		if !volume.Exists() {
			continue
		}
		data := cluster.Get(testcluster.Secret(deployment.Namespace, pod.Get(`volumes.#(name=="`+volume.Str+`").secret.secretName`).Str)).Get("data").Map()
		for _, key := range certificateFiles {
			content, err := base64.StdEncoding.DecodeString(data[key].Str)
			programs.Must(o.t, err)
			programs.Must(o.t, os.Rename(programs.WriteFile(o.t, o.path(server.folder, "next"), string(content)), o.path(server.folder, key)))
		}
	}
}

package install

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// A server is one of the operator's two for webhooks. Its port and its folder are the operator's defaults.
type server struct {
	// name is that of its port, and ends that of its Service.
	name            string
	port            int32
	certificates    string
	serviceVariable string
}

var (
	admissionServer  = server{"admit", 9680, "/validating-certs", "VALIDATING_WEBHOOK_SERVICE_NAME"}
	conversionServer = server{"convert", 9681, "/conversion-certs", "CONVERSION_WEBHOOK_SERVICE_NAME"}
)

func serverOf(webhookType string) server {
	if webhookType == protocol.Conversion {
		return conversionServer
	}
	return admissionServer
}

// ServicePort is the port of the webhooks' Services. The stock operator can register no other.
const ServicePort = 443

// Webhooks are those that the hooks answer.
func (in Installation) Webhooks() []protocol.Reviewed { return webhooksOf(in.Hooks) }

// allWebhooks includes those of disabled hooks. Their Services, Secret and configurations stay: kubectl apply
// removes a webhook only from a configuration that it is given, and a hook that is enabled again finds its key.
func (in Installation) allWebhooks() []protocol.Reviewed {
	return webhooksOf(slices.Concat(in.Hooks, in.disabled))
}

func webhooksOf(hooks []*program.Hook) (all []protocol.Reviewed) {
	for _, h := range hooks {
		all = append(all, h.Description.Webhooks...)
	}
	return all
}

// HasWebhooks reports whether any hook has one, even a hook that is disabled.
func (in Installation) HasWebhooks() bool { return len(in.allWebhooks()) > 0 }

func (in Installation) servers() []server {
	return slices.DeleteFunc([]server{admissionServer, conversionServer}, func(s server) bool {
		return !slices.ContainsFunc(in.allWebhooks(), func(w protocol.Reviewed) bool { return serverOf(w.Type) == s })
	})
}

func (in Installation) serviceName(s server) string { return in.Name + "-" + s.name }

// ServiceOf names the Service behind which the operator answers webhooks of a type.
func (in Installation) ServiceOf(webhookType string) string {
	return in.serviceName(serverOf(webhookType))
}

// Hosts are the names that the certificate must have.
func (in Installation) Hosts() (hosts []string) {
	for _, s := range in.servers() {
		hosts = append(hosts, in.serviceName(s)+"."+in.Namespace+".svc")
	}
	return hosts
}

// ConfigurationPrefix is what the operator is given for the name of its webhook configurations.
// Two installations must not share it.
func (in Installation) ConfigurationPrefix() string { return in.Namespace + "." + in.Name }

// ConfigurationName is that of the validating and of the mutating configuration.
func (in Installation) ConfigurationName() string { return in.ConfigurationPrefix() + "-hooks" }

func (in Installation) webhookVariables() map[string]string {
	variables := map[string]string{}
	for _, s := range in.servers() {
		variables[protocol.Namespace] = in.Namespace
		variables[s.serviceVariable] = in.serviceName(s)
		if s == admissionServer {
			variables["VALIDATING_WEBHOOK_CONFIGURATION_NAME"] = in.ConfigurationPrefix()
		}
	}
	return variables
}

func (in Installation) checkServiceNames() error {
	for _, s := range in.servers() {
		if name := in.serviceName(s); len(validation.IsDNS1035Label(name)) > 0 {
			return fmt.Errorf("the webhooks' Service would be named %q, but must start with a letter and have at most 63 characters; choose another --name", name)
		}
	}
	return nil
}

// ConfigurationRef names the configuration of the mutating or of the validating webhooks.
func (in Installation) ConfigurationRef(webhookType string) hook.Ref {
	return hook.Ref{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: webhookType + "WebhookConfiguration", Name: in.ConfigurationName()}
}

// CRDName is that of the CRD which a webhook converts.
func CRDName(conversion protocol.Reviewed) string {
	return conversion.Resource + "." + schema.FromAPIVersionAndKind(conversion.APIVersion, conversion.Kind).Group
}

// ObjectOf names the configuration or the CRD that has a webhook.
func (in Installation) ObjectOf(w protocol.Reviewed) hook.Ref {
	if w.Type == protocol.Conversion {
		return hook.Ref{APIVersion: kube.CRDVersion, Kind: kube.CRDKind, Name: CRDName(w)}
	}
	return in.ConfigurationRef(w.Type)
}

// Callers are the objects that have the installation's webhooks.
func (in Installation) Callers() (refs []hook.Ref) {
	for _, w := range in.allWebhooks() {
		if ref := in.ObjectOf(w); !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// webhookRights let hookset-operator check its webhooks, and register those that are not declared. The stock operator registers all.
func (in Installation) webhookRights(webhooks []protocol.Reviewed) (description protocol.Description) {
	for _, webhook := range webhooks {
		ref, verbs := in.ObjectOf(webhook), []string{"list"}
		if webhook.Type == protocol.Conversion {
			verbs = []string{"get"}
		}
		if !in.HooksetOperator || !in.Declares(webhook) {
			verbs = append(verbs, "update")
		}
		if webhook.Type != protocol.Conversion && !in.Declares(webhook) {
			verbs = append(verbs, "create")
		}
		description.Writes = append(description.Writes, protocol.Permission{APIVersion: ref.APIVersion, Kind: ref.Kind, Names: []string{ref.Name}, Verbs: verbs})
	}
	return description
}

// Services lead to the operator's servers for webhooks.
func (in Installation) Services() (objects []runtime.Object) {
	for _, s := range in.servers() {
		objects = append(objects, &corev1.Service{
			TypeMeta: typeMeta("v1", "Service"), ObjectMeta: in.meta(in.Namespace, in.serviceName(s)),
			Spec: corev1.ServiceSpec{Selector: in.labels(), Ports: []corev1.ServicePort{{Port: ServicePort, TargetPort: intstr.FromString(s.name)}}},
		})
	}
	return objects
}

func (in Installation) serveWebhooks(pod *corev1.PodSpec) {
	const volume = "certificate"
	container := &pod.Containers[0]
	for _, s := range in.servers() {
		container.Ports = append(container.Ports, corev1.ContainerPort{Name: s.name, ContainerPort: s.port})
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: s.certificates, ReadOnly: true})
	}
	if in.HasWebhooks() {
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: volume, VolumeSource: corev1.VolumeSource{
			Secret: &corev1.SecretVolumeSource{SecretName: in.SecretName()},
		}})
	}
}

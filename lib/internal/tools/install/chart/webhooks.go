package chart

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/hookset/hookset/lib/internal/tools/install"
)

func (c Chart) webhooksTemplate() (string, error) {
	t := c.newTemplate()
	objects := t.in.WebhookObjects()
	checks := ""
	for _, object := range objects {
		if service, is := object.(*corev1.Service); is {
			checks += `{{- include "hookset.checkServiceName" ` + t.expression(service.Name) + " -}}\n"
		}
	}
	text, err := t.objects(objects...)
	return checks + text, err
}

// certificateTemplate keeps the Secret of an earlier release if it has all the hosts, so that an upgrade rotates nothing.
func (c Chart) certificateTemplate() (string, error) {
	t := c.newTemplate()
	issued, err := t.objects(t.in.CertManagerObjects()...)
	if err != nil {
		return "", err
	}
	var hosts []string
	for _, host := range t.in.Hosts() {
		hosts = append(hosts, t.expression(host))
	}
	secret, err := install.Fields(t.in.Secret(nil, nil))
	if err != nil {
		return "", err
	}
	secret["data"] = t.value(`include "hookset.certificate" (dict "name" ` + t.expression(t.in.SecretName()) + ` "namespace" .Release.Namespace "hosts" $hosts) | fromJson`)
	objectAt(secret, "metadata")["annotations"] = map[string]any{"hookset.io/hosts": t.value(`join "," $hosts`)}
	generated, err := t.document(secret)
	return "{{- if .Values.certManager }}\n" + issued + "{{- else }}\n{{- $hosts := list " + strings.Join(hosts, " ") + " }}\n" + generated + "{{- end }}\n", err
}

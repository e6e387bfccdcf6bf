// Package chart writes a Helm chart from the objects of an installation.
package chart

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/kube"
)

//go:embed all:static
var static embed.FS

// A Chart is an installation whose name and namespace are those of a Helm release.
type Chart struct {
	Name string
	// Installation may lack its Image, which the values must then give.
	Installation install.Installation
	// CRDs are the Installation's own, and any stand-ins for those of other projects.
	CRDs   kube.CRDs
	Source Source
	// Bootstrap is the default of that value. The Installation's own is false, since the templates decide.
	Bootstrap bool
}

// files returns the chart's content by path.
func (c Chart) files(ctx context.Context) (map[string]string, error) {
	in := c.Installation
	if err := cmp.Or(install.CheckName("chart's name", c.Name), install.CheckImage(cmp.Or(in.Image, "none")), in.CheckSettings()); err != nil {
		return nil, err
	}
	files, err := host.ReadTree(static, "static")
	if err != nil {
		return nil, err
	}
	settings := c.settings()
	writers := map[string]func() (string, error){
		valuesFile:                      func() (string, error) { return c.values(settings) },
		settingsFile:                    settings.json,
		"templates/serviceaccount.yaml": c.serviceAccountTemplate,
		"templates/rbac.yaml":           c.rbacTemplate,
		"templates/deployment.yaml":     c.deploymentTemplate,
		"templates/podmonitor.yaml":     c.podMonitorTemplate,
		"templates/prometheusrule.yaml": c.ruleTemplate,
	}
	if len(in.StatusObjects()) > 0 {
		writers["templates/status.yaml"] = c.statusTemplate
	}
	if in.HasWebhooks() {
		writers["templates/webhooks.yaml"] = func() (string, error) { return c.webhooksTemplate(ctx) }
	}
	if len(in.Objects()) > 0 {
		writers["templates/objects.yaml"] = c.objectsTemplate
	}
	for name, write := range writers {
		if files[name], err = write(); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	if err := c.addCRDs(files); err != nil {
		return nil, err
	}
	files[chartFile], err = c.metadata(files[valuesFile])
	return files, err
}

// metadata has the version of the image in the given values, which helm history shows.
func (c Chart) metadata(values string) (string, error) {
	var names []string
	for _, h := range c.Installation.Hooks {
		names = append(names, h.Description.Name)
	}
	fields := map[string]string{"apiVersion": "v2", "name": c.Name, "version": "0.1.0", "description": "shell-operator with " + strings.Join(names, ", ")}
	parsed, err := parseOne(values)
	if err != nil {
		return "", err
	}
	image := func(key string) string { return textOf(find(parsed, []string{"image", key})) }
	if version := cmp.Or(image("tag"), image("digest")); version != "" {
		fields["appVersion"] = version
	}
	document, err := yaml.Marshal(fields)
	return string(document), err
}

// Command node-templates keeps labels, annotations and taints on Nodes, as the templates in one ConfigMap say.
package main

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/names"
	"github.com/hookset/hookset/lib/nodes"
	"github.com/hookset/hookset/lib/selector"
)

var (
	configMapSetting = hook.Setting{
		Name: "HOOKSET_TEMPLATES_CONFIGMAP",
		Help: "namespace/name of the ConfigMap with the templates; if empty, the hook is off",
	}
	noExecuteSetting = hook.Setting{
		Name:    "HOOKSET_TEMPLATES_ALLOW_NOEXECUTE",
		Default: "false",
		Help:    "whether a template may have a taint with the effect NoExecute, which evicts Pods",
	}
	// These two belong to other hooks. A template with such a taint would fight with that hook for ever.
	gateTaintSetting = hook.Setting{Name: "HOOKSET_GATE_TAINT", Default: "hookset.io/not-ready", Help: "key of the start-up taint that release-nodes removes"}
	csiTaintSetting  = hook.Setting{Name: "HOOKSET_CSI_TAINT", Default: "node.deckhouse.io/csi-not-bootstrapped", Help: "key of the taint that remove-csi-taints removes"}

	data, binaryData = hook.Field("data"), hook.Field("binaryData")
)

func main() {
	hook.Main(hook.Hook{
		Name:     "node-templates",
		Summary:  "Keeps labels, annotations and taints on Nodes, as the templates in one ConfigMap say.",
		Settings: []hook.Setting{configMapSetting, noExecuteSetting, gateTaintSetting, csiTaintSetting, selector.Nodes, nodes.Events},
		Tunable:  []hook.Setting{noExecuteSetting, selector.Nodes},
		Setup:    setup,
	})
}

type keeper struct {
	limits
	configMap, nodes hook.Watch
	hasEvents        bool
}

func setup(settings hook.Settings) (hook.Job, error) {
	allowsNoExecute, noExecuteErr := hook.Parse(settings, noExecuteSetting, hook.ParseSwitch)
	share, shareErr := hook.Parse(settings, selector.Nodes, selector.Rules)
	hasEvents, eventsErr := hook.Parse(settings, nodes.Events, hook.ParseSwitch)
	if settings.Get(configMapSetting) == "" {
		return hook.Job{Off: "set " + configMapSetting.Name}, cmp.Or(noExecuteErr, shareErr, eventsErr)
	}
	source, sourceErr := hook.Parse(settings, configMapSetting, names.Namespaced)
	k := keeper{
		limits: limits{allowsNoExecute, []string{settings.Get(gateTaintSetting), settings.Get(csiTaintSetting)}, share},
		configMap: hook.Watch{
			Name: "templates", APIVersion: "v1", Kind: "ConfigMap", Namespaces: []string{source.Namespace}, Names: []string{source.Name}, SkipWait: true,
			Fields: hook.Fields{data, binaryData},
		},
		nodes:     hook.Watch{Name: "nodes", APIVersion: "v1", Kind: "Node", LabelSelector: share, SkipWait: true, Fields: hook.Fields{labels, annotations, taints}},
		hasEvents: hasEvents,
	}
	if hasEvents {
		k.configMap = k.configMap.WithLastingEvents(problemReason)
	}
	return hook.Job{
		Queue: "node-templates", IsolateFailures: true, Watches: []hook.Watch{k.configMap, k.nodes},
		Writes: []hook.Permission{k.nodes.Permit("get", "update")}, Checks: checksOf(source.Namespace, source.Name), Run: k.run,
	}, cmp.Or(sourceErr, noExecuteErr, shareErr, eventsErr)
}

func (k keeper) run(in *hook.Input, out *hook.Output) error {
	found := newProblems(out, hook.Ref{Kind: k.configMap.Kind, Namespace: k.configMap.Namespaces[0], Name: k.configMap.Names[0]})
	configMaps := slices.Collect(in.Snapshot(k.configMap))
	if len(configMaps) == 0 {
		found.inConfigMap(missingConfigMap, "no Node is changed: the ConfigMap does not exist")
		return nil
	}
	configMap := configMaps[0]
	templates, errs := k.parseAll(configMap.Get(data), configMap.Get(binaryData))
	for _, err := range errs {
		found.inConfigMap(invalidTemplate, "no Node is changed: "+err.Error())
	}
	// Without one of the templates, all that it has put on Nodes would look unwanted.
	if len(errs) == 0 {
		k.apply(in, out, templates, found)
	}
	if k.hasEvents && len(found.ofConfigMap) > 0 {
		out.Event(configMap, hook.Event{Warning: true, Reason: problemReason, Message: strings.Join(found.ofConfigMap, "; ")})
	}
	return nil
}

func (k keeper) apply(in *hook.Input, out *hook.Output, templates []template, found *problems) {
	for i := range templates {
		templates[i].findOversized(found)
	}
	desired, records, observed := newCatalog(templates), recordReader{}, items{}
	// Whether these may lose their items depends on the whole fleet.
	var losing []plan
	for node := range in.Snapshot(k.nodes) {
		observed.read(node)
		report := func(reason, message string) { found.add(node.Ref(), reason, message) }
		owned, isGenuine := records.read(observed)
		if !isGenuine {
			report(forgedRecord, "the annotation "+recordKey+" does not match its digest, so nothing on the Node counts as owned")
		}
		p := plan{node, observed, owned, reconcile(observed, owned, desired.of(node.Name(), observed), report)}
		if slices.ContainsFunc(p.steps, step.takesAway) {
			p.observed = maps.Clone(observed)
			losing = append(losing, p)
		} else {
			p.write(out, found)
		}
	}
	keepItemsOf(desired.unmatched(), losing, found)
	for _, p := range losing {
		p.write(out, found)
	}
}

// Command node-templates keeps labels, annotations and taints on Nodes, as the templates in one ConfigMap say.
package main

import (
	"cmp"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/names"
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

// These are the reasons in the gauge of problems.
const (
	missingConfigMap = "missing"
	invalidTemplate  = "invalid"
	conflict         = "conflict"
	foreignValue     = "foreign"
	forgedRecord     = "record"
)

func main() {
	hook.Main(hook.Hook{
		Name:     "node-templates",
		Summary:  "Keeps labels, annotations and taints on Nodes, as the templates in one ConfigMap say.",
		Settings: []hook.Setting{configMapSetting, noExecuteSetting, gateTaintSetting, csiTaintSetting, selector.Nodes},
		Tunable:  []hook.Setting{noExecuteSetting, selector.Nodes},
		Setup:    setup,
	})
}

type keeper struct {
	limits
	configMap, nodes hook.Watch
}

func setup(settings hook.Settings) (hook.Job, error) {
	allowsNoExecute, noExecuteErr := hook.Parse(settings, noExecuteSetting, hook.ParseSwitch)
	share, shareErr := hook.Parse(settings, selector.Nodes, selector.Rules)
	if settings.Get(configMapSetting) == "" {
		return hook.Job{Off: "set " + configMapSetting.Name}, cmp.Or(noExecuteErr, shareErr)
	}
	source, sourceErr := hook.Parse(settings, configMapSetting, names.Namespaced)
	k := keeper{
		limits: limits{allowsNoExecute, []string{settings.Get(gateTaintSetting), settings.Get(csiTaintSetting)}, share},
		configMap: hook.Watch{
			Name: "templates", APIVersion: "v1", Kind: "ConfigMap", Namespaces: []string{source.Namespace}, Names: []string{source.Name}, SkipWait: true,
			Fields: hook.Fields{data, binaryData},
		},
		nodes: hook.Watch{Name: "nodes", APIVersion: "v1", Kind: "Node", LabelSelector: share, SkipWait: true, Fields: hook.Fields{labels, annotations, taints}},
	}
	return hook.Job{
		Queue: "node-templates", IsolateFailures: true, Watches: []hook.Watch{k.configMap, k.nodes},
		Writes: []hook.Permission{k.nodes.Permit("get", "update")}, Run: k.run,
	}, cmp.Or(sourceErr, noExecuteErr, shareErr)
}

func (k keeper) run(in *hook.Input, out *hook.Output) error {
	problems := out.Tally("hookset_template_problems", missingConfigMap, invalidTemplate, conflict, foreignValue, forgedRecord)
	// Without one of the templates, all that it has put on Nodes would look unwanted.
	templates, isWhole := k.readTemplates(in, problems)
	if !isWhole {
		return nil
	}
	wishes, records, has := newCatalog(templates), recordReader{}, items{}
	for node := range in.Snapshot(k.nodes) {
		has.read(node)
		report := func(reason, message string) { problems.Add(node.Ref(), reason, message) }
		owned, isGenuine := records.read(has)
		if !isGenuine {
			report(forgedRecord, "the annotation "+recordKey+" does not match its digest, so nothing on the Node counts as owned")
		}
		edits, nowOwned := reconcile(has, owned, wishes.of(node.Name(), has), report)
		out.Update(node, changesFor(node, append(edits, recordEdits(owned, nowOwned)...))...)
	}
	return nil
}

func (k keeper) readTemplates(in *hook.Input, problems *hook.Tally) (_ []template, isWhole bool) {
	for configMap := range in.Snapshot(k.configMap) {
		templates, errs := k.parseAll(configMap.Get(data), configMap.Get(binaryData))
		for _, err := range errs {
			problems.Add(configMap.Ref(), invalidTemplate, "no Node is changed: "+err.Error())
		}
		return templates, len(errs) == 0
	}
	ref := hook.Ref{Kind: k.configMap.Kind, Namespace: k.configMap.Namespaces[0], Name: k.configMap.Names[0]}
	problems.Add(ref, missingConfigMap, "no Node is changed: the ConfigMap does not exist")
	return nil, false
}

package kube

// shortNames has those of Kubernetes' own resources, which kube-client's tables leave out.
// An end-to-end test holds them to a real API server.
var shortNames = map[string][]string{
	"certificatesigningrequests": {"csr"},
	"componentstatuses":          {"cs"},
	"configmaps":                 {"cm"},
	"cronjobs":                   {"cj"},
	"customresourcedefinitions":  {"crd", "crds"},
	"daemonsets":                 {"ds"},
	"deployments":                {"deploy"},
	"endpoints":                  {"ep"},
	"events":                     {"ev"},
	"horizontalpodautoscalers":   {"hpa"},
	"ingresses":                  {"ing"},
	"limitranges":                {"limits"},
	"namespaces":                 {"ns"},
	"networkpolicies":            {"netpol"},
	"nodes":                      {"no"},
	"persistentvolumeclaims":     {"pvc"},
	"persistentvolumes":          {"pv"},
	"poddisruptionbudgets":       {"pdb"},
	"pods":                       {"po"},
	"priorityclasses":            {"pc"},
	"replicasets":                {"rs"},
	"replicationcontrollers":     {"rc"},
	"resourcequotas":             {"quota"},
	"serviceaccounts":            {"sa"},
	"services":                   {"svc"},
	"statefulsets":               {"sts"},
	"storageclasses":             {"sc"},
}

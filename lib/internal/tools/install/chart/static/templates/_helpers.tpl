{{/* The charts of an umbrella chart share its release's name. */}}
{{- define "hookset.name" -}}
{{- $isSubchart := contains "/charts/" .Template.BasePath }}
{{- .Values.fullnameOverride | default (ternary (printf "%s-%s" .Release.Name (lower .Chart.Name | replace "_" "-")) .Release.Name $isSubchart) }}
{{- end }}

{{/* A number from a values file is a float, which toString would give an exponent. */}}
{{- define "hookset.text" -}}
{{ if and (kindIs "float64" .) (eq (floor .) (float64 .)) }}{{ int64 . }}{{ else }}{{ . }}{{ end }}
{{- end }}

{{- define "hookset.image" -}}
{{- $image := .Values.image }}
{{- required "set image.repository to the image with shell-operator and the hooks" $image.repository }}
{{- with $image.tag }}:{{ include "hookset.text" . }}{{ end }}
{{- with $image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/* The selector of this release's series. prometheus-operator names a PodMonitor's job so. */}}
{{- define "hookset.series" -}}
{{ printf "{job=\"%s/%s\"}" .Release.Namespace (include "hookset.name" .) }}
{{- end }}

{{/* Only NoSchedule, so that the pod still leaves a Node that fails later. */}}
{{- define "hookset.networkTolerations" -}}
{{- if .Values.hostNetwork }}
- {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoSchedule}
- {key: node.kubernetes.io/network-unavailable, operator: Exists, effect: NoSchedule}
{{- else }}
[]
{{- end }}
{{- end }}

{{/* The stock operator's metrics port also serves /debug/pprof, to anyone who reaches it. Empty means all addresses. */}}
{{- define "hookset.listenAddress" -}}
{{- $known := .Files.Get "settings.json" | fromJson }}
{{- $given := (.Values.settings).SHELL_OPERATOR_LISTEN_ADDRESS | default $known.variables.SHELL_OPERATOR_LISTEN_ADDRESS }}
{{- if $given }}
{{- $given }}
{{- else if or .Values.bootstrap (and .Values.hostNetwork (not .Values.podMonitor.enabled)) }}
{{- "127.0.0.1" }}
{{- end }}
{{- end }}

{{/* Empty means the pod's IP. On the host network the kubelet reaches any address of the Node. */}}
{{- define "hookset.probeHost" -}}
{{- $address := include "hookset.listenAddress" . }}
{{- if and (or .Values.bootstrap .Values.hostNetwork) (not (has $address (list "0.0.0.0" "[::]"))) }}
{{- trimAll "[]" $address }}
{{- end }}
{{- end }}

{{/* 80% of a quantity, in bytes. */}}
{{- define "hookset.softLimit" -}}
{{- $quantity := include "hookset.text" . }}
{{- $number := regexFind "^[0-9]*\\.?[0-9]+([eE]\\+?[0-9]+)?" $quantity }}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- $unit := get $units (trimPrefix $number $quantity) }}
{{- if not (and $number $unit) }}
{{- fail (printf "resources.limits.memory is %q, but must be a size such as 512Mi" $quantity) }}
{{- end }}
{{- mulf $number $unit 0.8 | int64 }}
{{- end }}

{{- define "hookset.checkVariable" -}}
{{- if has .name .known.fixed }}
{{- fail (printf "%s.%s is fixed, since the chart's RBAC may depend on it; change it in hookset.yaml or with --set, and run hookctl chart again" .place .name) }}
{{- else if eq .name "SHELL_OPERATOR_LISTEN_PORT" }}
{{- fail (printf "%s.SHELL_OPERATOR_LISTEN_PORT follows the value metricsPort; set that" .place) }}
{{- else if and (hasPrefix "HOOKSET" (upper .name)) (not (has .name (concat .known.tunable .known.secret))) (not .known.hasScripts) }}
{{- fail (printf "none of the chart's hooks has the setting %s; these may be set: %s" .name (join ", " .known.tunable)) }}
{{- end }}
{{- end }}

{{/* The names in a list of hooks, as JSON. An entry may be a path in the operator's log. */}}
{{- define "hookset.listedHooks" -}}
{{- $names := list }}
{{- range regexFindAll "[^,;\\s]+" (toString . | lower) -1 }}
{{- $names = append $names (base . | trimSuffix ".hook") }}
{{- end }}
{{- toJson $names }}
{{- end }}

{{/* The hook that was meant would go on writing. */}}
{{- define "hookset.checkHooks" -}}
{{- range include "hookset.listedHooks" .value | fromJsonArray }}
{{- if not (has . $.known.hooks) }}
{{- fail (printf "settings.%s lists %s, which is none of the hooks that read it: %s" $.name . (join ", " $.known.hooks)) }}
{{- end }}
{{- end }}
{{- end }}

{{- define "hookset.env" -}}
{{- $known := .Files.Get "settings.json" | fromJson }}
{{- $env := $known.variables }}
{{- with ((.Values.resources).limits).memory }}
{{- if not (hasKey $env "GOMEMLIMIT") }}
{{- $_ := set $env "GOMEMLIMIT" (include "hookset.softLimit" .) }}
{{- end }}
{{- end }}
{{- $_ := set $env "SHELL_OPERATOR_LISTEN_PORT" (include "hookset.text" .Values.metricsPort) }}
{{- range $name, $value := $known.named }}
{{- $_ := set $env $name ($value | replace "{name}" (include "hookset.name" $) | replace "{namespace}" $.Release.Namespace) }}
{{- end }}
{{- range $name, $value := .Values.settings }}
{{- include "hookset.checkVariable" (dict "name" $name "place" "settings" "known" $known) }}
{{- if has $name $known.secret }}
{{- fail (printf "settings.%s is a credential, which Helm would store; take it from a Secret with env or envFrom" $name) }}
{{- else if and (eq $name "HOOKSET_DISABLE") (not (kindIs "invalid" $value)) }}
{{- include "hookset.checkHooks" (dict "name" $name "value" $value "known" $known) }}
{{- $_ := set $env $name (list (get $env $name) $value | compact | join ",") }}
{{- else if kindIs "string" $value }}
{{- $_ := set $env $name $value }}
{{- else if not (kindIs "invalid" $value) }}
{{- $_ := set $env $name (include "hookset.text" $value) }}
{{- end }}
{{- end }}
{{- $dryRun := (.Values.settings).HOOKSET_DRY_RUN | default "" | toString | trim | lower }}
{{- if not (has $dryRun (list "true" "yes" "on" "1" "false" "no" "off" "0")) }}
{{- include "hookset.checkHooks" (dict "name" "HOOKSET_DRY_RUN" "value" $dryRun "known" $known) }}
{{- end }}
{{- with include "hookset.listenAddress" . }}
{{- if and $.Values.bootstrap $.Values.podMonitor.enabled (hasPrefix "127." .) }}
{{- fail "with bootstrap the operator listens on loopback, where podMonitor cannot scrape it; settings.SHELL_OPERATOR_LISTEN_ADDRESS=0.0.0.0 opens its port, and with that the stock operator's /debug/pprof, to the Node's network" }}
{{- end }}
{{- $_ := set $env "SHELL_OPERATOR_LISTEN_ADDRESS" . }}
{{- end }}
{{- range .Values.env }}
{{- include "hookset.checkVariable" (dict "name" .name "place" "env" "known" $known) }}
{{- if and (has .name $known.secret) .value }}
{{- fail (printf "env.%s is a credential, which Helm would store; take it from a Secret with valueFrom" .name) }}
{{- else if eq .name "HOOKSET_DISABLE" }}
{{- fail "give HOOKSET_DISABLE in settings, and not in env" }}
{{- else if eq .name "SHELL_OPERATOR_LISTEN_ADDRESS" }}
{{- fail "the probes follow SHELL_OPERATOR_LISTEN_ADDRESS; give it in settings, and not in env" }}
{{- else if not (kindIs "invalid" (index ($.Values.settings | default dict) .name)) }}
{{- fail (printf "%s is given in both settings and env" .name) }}
{{- end }}
{{- $_ := unset $env .name }}
{{- end }}
{{- range $name, $value := $env }}
{{- /* The kubelet would expand $(NAME). */}}
- name: {{ toJson $name }}
  value: {{ replace "$" "$$" $value | toJson }}
{{- end }}
{{- range .Values.env }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* The user's labels, with those by which the Deployment and the Services find the pod. */}}
{{- define "hookset.podLabels" -}}
{{- range $key, $_ := .own }}
{{- if hasKey $.given $key }}
{{- fail (printf "podLabels cannot have %s, by which the Deployment finds its pod" $key) }}
{{- end }}
{{- end }}
{{- merge .own .given | toJson }}
{{- end }}

{{/* A release's name may start with a digit or hold dots, and a Service's may not. */}}
{{- define "hookset.checkServiceName" -}}
{{- if not (regexMatch "^[a-z][-a-z0-9]{0,62}$" .) }}
{{- fail (printf "the webhooks' Service would be named %q, but must start with a letter, hold no dot and have at most 63 characters; choose another name for the release, or set fullnameOverride" .) }}
{{- end }}
{{- end }}

{{/* The data of the webhooks' Secret: that which the cluster has for these hosts, or else a new certificate.
Its CA bundle keeps what the callers trust, since a pod may still serve that. */}}
{{- define "hookset.certificate" -}}
{{- if eq (dig "metadata" "annotations" "hookset.io/hosts" "" .stored) (join "," .hosts) }}
{{- toJson .stored.data }}
{{- else }}
{{- $trusted := "" }}
{{- range .callers }}
{{- range append (.webhooks | default list) (dig "spec" "conversion" "webhook" dict .) }}
{{- $trusted = $trusted | default (dig "clientConfig" "caBundle" "" .) }}
{{- end }}
{{- end }}
{{- $new := genSelfSignedCert "hookset" nil .hosts 3650 }}
{{- dict "tls.crt" (b64enc $new.Cert) "tls.key" (b64enc $new.Key) "ca.crt" (print $new.Cert (b64dec $trusted) | b64enc) | toJson }}
{{- end }}
{{- end }}

{{/* Not empty if HOOKSET_DISABLE or HOOKSET_DRY_RUN applies to a hook. */}}
{{- define "hookset.applies" -}}
{{- range include "hookset.env" .root | fromYamlArray }}
{{- if eq .name $.variable }}
{{- range include "hookset.listedHooks" (.value | default "") | fromJsonArray }}
{{- if has . (list $.hook "true" "yes" "on" "1") }}true{{ end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* Not empty if the cluster lacks an object, or has it from this release. */}}
{{- define "hookset.mayBring" -}}
{{- $name := dig "metadata" "annotations" "meta.helm.sh/release-name" "" .stored }}
{{- $namespace := dig "metadata" "annotations" "meta.helm.sh/release-namespace" "" .stored }}
{{- if or (not .stored) (and (eq $name .release.Name) (eq $namespace .release.Namespace)) }}true{{ end }}
{{- end }}

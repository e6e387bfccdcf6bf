package hook

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// knownFault checks the content of a ConfigMap or Secret by Kubernetes' own rules, or returns "".
func (m *manifest) knownFault() string {
	const maxSize, keyCharacters = 1 << 20, "-._0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	values, size := map[string]string{}, 0
	for _, field := range []string{"data", "binaryData"} {
		entries, _ := m.content[field].(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			text, _ := entries[key].(string)
			if m.isSecret() || field == "binaryData" {
				bytes, err := base64.StdEncoding.DecodeString(text)
				if err != nil {
					return fmt.Sprintf("the value of %q is not base64", key)
				}
				text = string(bytes)
			}
			if _, isRepeated := values[key]; isRepeated || key == "" || key == "." || strings.HasPrefix(key, "..") || len(key) > 253 || strings.Trim(key, keyCharacters) != "" {
				return fmt.Sprintf("the key %q is invalid or repeated", key)
			}
			values[key] = text
			size += len(text)
		}
	}
	if size > maxSize {
		return "it holds more than 1 MiB"
	}
	if lacking := m.lackingForType(values); lacking != "" {
		return fmt.Sprintf("the type %s needs %s", m.content["type"], lacking)
	}
	return ""
}

func (m *manifest) lackingForType(values map[string]string) string {
	has := func(key string) bool {
		_, exists := values[key]
		return exists
	}
	isJSON := func(key string) bool { return json.Unmarshal([]byte(values[key]), new(map[string]any)) == nil }
	switch secretType := m.content["type"]; {
	case secretType == "kubernetes.io/tls" && (!has("tls.crt") || !has("tls.key")):
		return "tls.crt and tls.key"
	case secretType == "kubernetes.io/basic-auth" && !has("username") && !has("password"):
		return "username or password"
	case secretType == "kubernetes.io/ssh-auth" && values["ssh-privatekey"] == "":
		return "ssh-privatekey"
	case secretType == "kubernetes.io/dockerconfigjson" && !isJSON(".dockerconfigjson"):
		return "JSON in .dockerconfigjson"
	case secretType == "kubernetes.io/dockercfg" && !isJSON(".dockercfg"):
		return "JSON in .dockercfg"
	case secretType == "kubernetes.io/service-account-token" && gjson.Get(encode(m.content["metadata"]), `annotations.kubernetes\.io/service-account\.name`).Str == "":
		return "the annotation kubernetes.io/service-account.name"
	}
	return ""
}

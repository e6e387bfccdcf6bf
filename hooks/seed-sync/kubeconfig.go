package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// A kubeconfig is parsed once, by the first visit that needs it.
type kubeconfig struct {
	content []byte
	parse   func() (*rest.Config, error) // all visits share the result, so none may change it
}

func newKubeconfig(content []byte) kubeconfig {
	return kubeconfig{content, sync.OnceValues(func() (*rest.Config, error) { return parseKubeconfig(content) })}
}

// parseKubeconfig treats its input as hostile. Its errors quote nothing, and pass none of
// clientcmd's on, because those can hold the token.
func parseKubeconfig(content []byte) (*rest.Config, error) {
	if len(bytes.TrimSpace(content)) == 0 {
		return nil, errors.New("the kubeconfig is empty")
	}
	file, err := clientcmd.Load(content)
	if err != nil {
		return nil, errors.New("the kubeconfig is not valid kubeconfig YAML or JSON")
	}
	if err := refuseUnsafe(file); err != nil {
		return nil, err
	}
	current := file.Contexts[file.CurrentContext]
	if file.CurrentContext == "" || current == nil {
		return nil, errors.New("the kubeconfig has no current context")
	}
	cluster := file.Clusters[current.Cluster]
	if cluster == nil {
		return nil, errors.New("the kubeconfig's current context names no known cluster")
	}
	if server, err := url.Parse(cluster.Server); err != nil || server.Scheme != "https" || server.Hostname() == "" {
		return nil, errors.New("the kubeconfig's server is not an https URL")
	}
	if current.AuthInfo != "" && file.AuthInfos[current.AuthInfo] == nil {
		return nil, errors.New("the kubeconfig's current context names no known user")
	}
	// Unlike the usual loader, this one never falls back to the pod's own cluster.
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, file.CurrentContext, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, errors.New("the kubeconfig's current user or cluster has incomplete or contradictory settings")
	}
	return config, nil
}

// refuseUnsafe looks at every entry, not only the current ones: the whole file is copied to the seed.
func refuseUnsafe(file *clientcmdapi.Config) error {
	unsafe := unsafeFeature(file)
	if unsafe == "" {
		return nil
	}
	current := file.DeepCopy()
	if clientcmdapi.MinifyConfig(current) == nil && unsafeFeature(current) == "" {
		return fmt.Errorf("the kubeconfig is refused because it uses %s in an entry that its current context does not need; "+
			"drop such entries with kubectl config view --minify --flatten", unsafe)
	}
	return fmt.Errorf("the kubeconfig is refused because it uses %s; put a token or certificates inline", unsafe)
}

func unsafeFeature(file *clientcmdapi.Config) string {
	uses := func(feature func(*clientcmdapi.AuthInfo) bool) bool {
		for _, user := range file.AuthInfos {
			if feature(user) {
				return true
			}
		}
		return false
	}
	switch {
	case uses(func(user *clientcmdapi.AuthInfo) bool { return user.Exec != nil }):
		return "exec"
	case uses(func(user *clientcmdapi.AuthInfo) bool { return user.AuthProvider != nil }):
		return "auth-provider"
	}
	for _, path := range clientcmd.GetConfigFileReferences(file) {
		if *path != "" {
			return "a local file"
		}
	}
	return ""
}

// server returns "" for an unusable kubeconfig.
func (k kubeconfig) server() string {
	config, err := k.parse()
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(config.Host), "/"), ":443")
}

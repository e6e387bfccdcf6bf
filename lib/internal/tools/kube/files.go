package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// ReadObjects reads files, the YAML and JSON files under folders, and Stdin.
func ReadObjects(stdin io.Reader, paths ...string) (sources []Source, err error) {
	for _, path := range paths {
		files, err := expand(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			err := eachDocument(file, stdin, func(document any, location string) (err error) {
				sources, err = appendObjects(sources, document, location)
				return err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return sources, nil
}

func expand(path string) (files []string, err error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() && path != Stdin {
		return FilesUnder(path, ".yaml", ".yml", ".json")
	}
	return []string{path}, nil
}

// FilesUnder lists the files below a folder that have one of the extensions and are not hidden.
func FilesUnder(folder string, extensions ...string) (files []string, err error) {
	err = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", folder, err)
		}
		hidden := path != "." && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if !hidden && !entry.IsDir() && slices.Contains(extensions, strings.ToLower(filepath.Ext(path))) {
			files = append(files, filepath.Join(folder, path))
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s holds no file that ends in %s", folder, strings.Join(extensions, " or "))
	}
	return files, err
}

func appendObjects(sources []Source, document any, location string) (_ []Source, err error) {
	items, isList := document.([]any)
	fields, isObject := document.(map[string]any)
	o := &unstructured.Unstructured{Object: fields}
	listed, hasItems := fields["items"]
	if hasItems && strings.HasSuffix(strings.ToLower(o.GetKind()), "list") {
		if listed == nil {
			return sources, nil
		}
		items, isList = listed.([]any)
	}
	if !isList {
		if !isObject {
			return nil, fmt.Errorf("%s is not a Kubernetes object", location)
		}
		for _, keys := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}} {
			if text, _, _ := unstructured.NestedString(fields, keys...); text == "" {
				return nil, fmt.Errorf("%s: %s is missing or is not text (field names are case-sensitive)", location, strings.Join(keys, "."))
			}
		}
		return append(sources, Source{Object: o, Location: location}), nil
	}
	for i, item := range items {
		// The API server's own lists, such as a NodeList, leave the kind out of their items.
		if member, ok := item.(map[string]any); ok && member["kind"] == nil && member["apiVersion"] == nil {
			member["apiVersion"] = o.GetAPIVersion()
			member["kind"] = strings.TrimSuffix(o.GetKind(), "List")
		}
		if sources, err = appendObjects(sources, item, fmt.Sprintf("%s, item %d", location, i+1)); err != nil {
			return nil, err
		}
	}
	return sources, nil
}

// ReadValues reads a values file. An empty one holds no values.
func ReadValues(stdin io.Reader, path string) (values map[string]any, err error) {
	values = map[string]any{}
	documents := 0
	err = eachDocument(path, stdin, func(document any, location string) error {
		var isObject bool
		values, isObject = document.(map[string]any)
		documents++
		if !isObject || documents > 1 {
			return errors.New(location + ": values must be one object")
		}
		return nil
	})
	return values, err
}

// ReadValuesJSON is ReadValues as a hook reads them.
func ReadValuesJSON(stdin io.Reader, path string) ([]byte, error) {
	values, err := ReadValues(stdin, path)
	if err != nil {
		return nil, err
	}
	return json.Marshal(values)
}

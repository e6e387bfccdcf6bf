package apiserver

import (
	"context"
	"errors"
	"reflect"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var clusterRole = schema.GroupKind{Group: rbacv1.GroupName, Kind: "ClusterRole"}

// aggregateRoles fills ClusterRoles such as admin, as Kubernetes' controller does. Anyone may bind an empty one.
func (c *Cluster) aggregateRoles(ctx context.Context) (hasWritten bool, _ error) {
	client := c.typed.RbacV1().ClusterRoles()
	list, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, err
	}
	for _, role := range list.Items {
		if role.AggregationRule == nil {
			continue
		}
		rules := aggregatedRules(role, list.Items, map[string]bool{})
		if reflect.DeepEqual(rules, role.Rules) {
			continue
		}
		role.Rules = rules
		// This manager keeps the server's own roles out of the diffs.
		_, err := client.Update(ctx, &role, metav1.UpdateOptions{FieldManager: serverManager})
		// A conflict brings another call, and a policy of the state would refuse the controller too.
		if _, isRefusal := errors.AsType[*apierrors.StatusError](err); err != nil && !isRefusal {
			return hasWritten, err
		}
		hasWritten = hasWritten || err == nil
	}
	return hasWritten, nil
}

// aggregatedRules goes through roles that are aggregated themselves, as from admin through edit to view.
func aggregatedRules(role rbacv1.ClusterRole, all []rbacv1.ClusterRole, seen map[string]bool) (rules []rbacv1.PolicyRule) {
	seen[role.Name] = true
	if role.AggregationRule == nil {
		return role.Rules
	}
	for _, given := range role.AggregationRule.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&given)
		for _, other := range all {
			if err != nil || seen[other.Name] || !selector.Matches(labels.Set(other.Labels)) {
				continue
			}
			for _, rule := range aggregatedRules(other, all, seen) {
				if !slices.ContainsFunc(rules, func(known rbacv1.PolicyRule) bool { return reflect.DeepEqual(known, rule) }) {
					rules = append(rules, rule)
				}
			}
		}
	}
	return rules
}

package kube_test

import (
	"net/http"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/kubekeel/kubekeel/core/action"
	"github.com/kubekeel/kubekeel/modules/kube"
	"github.com/kubekeel/kubekeel/modules/kube/manifest"
	"github.com/kubekeel/kubekeel/test/expect"
	"github.com/kubekeel/kubekeel/test/scene"
)

func TestObjectsOfAListMayShareAnchors(t *testing.T) {
	objects, err := manifest.Parse([]byte(`kind: List
items:
- {kind: A, metadata: {name: a, labels: &labels {app: &app web}}}
- {kind: B, metadata: {name: b, labels: *labels}, spec: {selector: *labels, name: *app}}`))
	expect.NoError(t, err)
	text, err := objects[1:].Text()
	expect.NoError(t, err)
	var alone struct {
		Spec struct {
			Selector struct{ App string }
			Name     string
		}
	}
	expect.NoError(t, yaml.Unmarshal(text, &alone))
	expect.Equal(t, alone.Spec.Selector.App+" "+alone.Spec.Name, "web web")
}

func TestEachObjectIsPreviewedInItsPlace(t *testing.T) {
	api := scene.API{
		Answers: map[string]string{"/api/v1": `{"resources":[
			{"name":"services/status","kind":"Service","namespaced":true},{"name":"services","kind":"Service","namespaced":true},{"name":"namespaces","kind":"Namespace"}]}`},
		Refuse: func(kube.Request) error { return &kube.StatusError{Code: http.StatusNotFound} },
	}
	plan, err := kube.Apply{API: api.Kube(), Namespace: "given", Manifest: action.Copy{Source: action.Bytes([]byte(`
{apiVersion: v1, kind: Namespace, metadata: {name: a, namespace: stray}}
---
{apiVersion: v1, kind: Service, metadata: {name: b}}
---
{apiVersion: v1, kind: Service, metadata: {name: c, namespace: own}}
---
{apiVersion: example.com/v1, kind: Later, metadata: {name: d}}`))}}.Plan(t.Context(), nil)
	expect.NoError(t, err)
	expect.Contains(t, api.Changes(), "preview /api/v1/namespaces/a?dryRun=All", "/api/v1/namespaces/given/services/b?dryRun=All", "/api/v1/namespaces/own/services/c?dryRun=All")
	expect.Contains(t, plan.Diff, "Service/own/c", "Later/d")
}

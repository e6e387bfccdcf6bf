package operatorcmd

import (
	"context"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// startTracing follows the stock operator's two variables. As there, the collector is reached without TLS.
func startTracing() (flush func(), _ error) {
	collector := os.Getenv("TRACING_OTLP_ENDPOINT")
	if collector == "" {
		return func() {}, nil
	}
	headers := map[string]string{}
	if token := strings.TrimSpace(os.Getenv("TRACING_OTLP_AUTH_TOKEN")); token != "" {
		headers["Authorization"] = "Bearer " + token
	}
	exporter, err := otlptracegrpc.New(context.Background(), otlptracegrpc.WithEndpoint(collector), otlptracegrpc.WithInsecure(), otlptracegrpc.WithHeaders(headers))
	if err != nil {
		return nil, err
	}
	service := resource.NewSchemaless(attribute.String("service.name", protocol.ShellOperator))
	traces := trace.NewTracerProvider(trace.WithBatcher(exporter), trace.WithResource(service))
	otel.SetTracerProvider(traces)
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		_ = traces.Shutdown(ctx) // the exporter logs a failure
	}, nil
}

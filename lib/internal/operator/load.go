package operator

import (
	"context"
	"fmt"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/shell-operator/pkg/app"
	"github.com/flant/shell-operator/pkg/config"
	"github.com/flant/shell-operator/pkg/hook"
	"github.com/flant/shell-operator/pkg/metrics"
	shelloperator "github.com/flant/shell-operator/pkg/shell-operator"
	file "github.com/flant/shell-operator/pkg/utils/file"
	"github.com/flant/shell-operator/pkg/webhook/admission"
	"github.com/flant/shell-operator/pkg/webhook/conversion"
	"github.com/flant/shell-operator/pkg/webhook/server"

	"github.com/hookset/hookset/lib/internal/runfiles"
)

// Load puts shell-operator's parts together, and loads the hooks. It stands in for NewShellOperator,
// which would also serve the webhooks and register them.
func Load(settings *app.Config, logger *log.Logger) (*shelloperator.ShellOperator, error) {
	runtimeConfig := config.NewConfig(logger)
	app.SetupLogging(settings.Log.Level, runtimeConfig, logger)
	metrics.InitMetrics(settings.App.PrometheusMetricsPrefix)

	stock := shelloperator.NewBareShellOperator(context.Background(), shelloperator.WithLogger(logger))
	if err := stock.AssembleCommonOperatorFromConfig(settings, []string{"hook", "binding", "queue"}); err != nil {
		return nil, err
	}
	debugServer, err := shelloperator.RunDefaultDebugServer(settings.Debug.UnixSocket, settings.Debug.HTTPServerAddr, logger.Named("debug-server"))
	if err != nil {
		return nil, fmt.Errorf("cannot start the debug server: %w", err)
	}
	stock.RegisterDebugQueueRoutes(debugServer)
	stock.RegisterDebugHookRoutes(debugServer)
	stock.RegisterDebugConfigRoutes(debugServer, runtimeConfig)

	addWebhookManagers(stock, settings, logger)
	hooks := &hook.ManagerConfig{
		KubeEventsManager: stock.KubeEventsManager, ScheduleManager: stock.ScheduleManager, // until a term has its own
		AdmissionWebhookManager: stock.AdmissionWebhookManager, ConversionWebhookManager: stock.ConversionWebhookManager,
		KeepTemporaryHookFiles: settings.Debug.KeepTempFiles, LogProxyHookJSON: settings.Log.ProxyHookJSON, LogProxyHookJSONKey: app.ProxyJsonLogKey,
		Logger: logger.Named("hook-manager"),
	}
	if hooks.WorkingDir, err = file.RequireExistingDirectory(settings.App.HooksDir); err != nil {
		return nil, fmt.Errorf("the hooks' folder: %w", err)
	}
	if hooks.TempDir, err = file.EnsureTempDirectory(settings.App.TempDir); err != nil {
		return nil, fmt.Errorf("the temporary folder: %w", err)
	}
	if !settings.Debug.KeepTempFiles {
		if err := runfiles.RemoveAll(hooks.TempDir, runFilePrefix); err != nil {
			logger.Error("cannot remove the files of killed runs", log.Err(err))
		}
	}
	stock.HookManager = hook.NewHookManager(hooks)
	return stock, stock.HookManager.Init()
}

func addWebhookManagers(stock *shelloperator.ShellOperator, settings *app.Config, logger *log.Logger) {
	a := settings.Admission
	admissions := admission.NewWebhookManager(stock.KubeClient, admission.WithLogger(logger.Named("admission-webhook-manager")))
	admissions.Namespace = settings.App.Namespace
	admissions.Settings = &admission.WebhookSettings{CAPath: a.CA, ConfigurationName: a.ConfigurationName, Settings: server.Settings{
		ServerCertPath: a.ServerCert, ServerKeyPath: a.ServerKey, ClientCAPaths: a.ClientCA,
		ServiceName: a.ServiceName, ListenAddr: a.ListenAddress, ListenPort: a.ListenPort,
	}}
	stock.AdmissionWebhookManager = admissions

	c := settings.Conversion
	conversions := conversion.NewWebhookManager(conversion.WithLogger(logger.Named("conversion-webhook-manager")))
	conversions.KubeClient = stock.KubeClient
	conversions.Namespace = settings.App.Namespace
	conversions.Settings = &conversion.WebhookSettings{CAPath: c.CA, Settings: server.Settings{
		ServerCertPath: c.ServerCert, ServerKeyPath: c.ServerKey, ClientCAPaths: c.ClientCA,
		ServiceName: c.ServiceName, ListenAddr: c.ListenAddress, ListenPort: c.ListenPort,
	}}
	stock.ConversionWebhookManager = conversions
}

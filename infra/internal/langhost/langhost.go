// Package langhost stands in for Pulumi's Go language plugin, in tests. It runs
// a program that is already built, in the way that the real plugin does.
package langhost

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
)

const (
	// Name is what the Pulumi CLI looks for on PATH.
	Name = "pulumi-language-go"
	// Program is the executable to run, in the folder that the project's main names.
	Program = "program"
)

// Serve answers the engine, whose address is the last argument, until it is killed.
func Serve(args []string) error {
	if len(args) == 0 {
		return errors.New("expected the engine's address")
	}
	handle, err := rpcutil.ServeWithOptions(rpcutil.ServeOptions{Init: func(s *grpc.Server) error {
		rpc.RegisterLanguageRuntimeServer(s, host{engine: args[len(args)-1]})
		return nil
	}})
	if err != nil {
		return err
	}
	fmt.Println(handle.Port)
	return <-handle.Done
}

type host struct {
	rpc.UnimplementedLanguageRuntimeServer
	engine string
}

func (host) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{}, nil
}

func (h host) Run(ctx context.Context, r *rpc.RunRequest) (*rpc.RunResponse, error) {
	config, configErr := json.Marshal(r.GetConfig())
	secrets, secretsErr := json.Marshal(r.GetConfigSecretKeys())
	if err := errors.Join(configErr, secretsErr); err != nil {
		return nil, err
	}
	dir := r.GetInfo().GetProgramDirectory()
	cmd := exec.CommandContext(ctx, filepath.Join(dir, Program))
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, os.Stdout, os.Stderr
	cmd.Env = os.Environ()
	for name, value := range map[string]any{
		pulumi.EnvOrganization:        r.GetOrganization(),
		pulumi.EnvProject:             r.GetProject(),
		pulumi.EnvPulumiRootDirectory: r.GetInfo().GetRootDirectory(),
		pulumi.EnvStack:               r.GetStack(),
		pulumi.EnvConfig:              string(config),
		pulumi.EnvConfigSecretKeys:    string(secrets),
		pulumi.EnvParallel:            r.GetParallel(),
		pulumi.EnvDryRun:              r.GetDryRun(),
		pulumi.EnvMonitor:             r.GetMonitorAddress(),
		pulumi.EnvEngine:              h.engine,
	} {
		cmd.Env = append(cmd.Env, fmt.Sprintf("%s=%v", name, value))
	}
	err := cmd.Run()
	// The SDK exits with this status once it has reported an error itself.
	const reported = 32
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == reported {
		return &rpc.RunResponse{Bail: true}, nil
	} else if err != nil {
		return &rpc.RunResponse{Error: err.Error()}, nil
	}
	return &rpc.RunResponse{}, nil
}

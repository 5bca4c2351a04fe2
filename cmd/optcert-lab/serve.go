package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/optcert/optcert/internal/fault"
)

// server says what JupyterLab serves, and where.
type server struct {
	notebooks, ip string
	port          int
	noBrowser     bool
}

// validate finds before the installation what would stop the server after it.
func (s server) validate() error {
	if info, err := os.Stat(s.notebooks); s.notebooks != "" && (err != nil || !info.IsDir()) {
		return fault.Input("--notebooks %s is not a folder; name one that exists", s.notebooks)
	}
	if net.ParseIP(s.ip) == nil {
		return fault.Input("--ip %q is not an IP address, such as 127.0.0.1", s.ip)
	}
	if s.port < 1 || s.port > 65535 {
		return fault.Input("--port is %d; it must be from 1 to 65535", s.port)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(s.ip, strconv.Itoa(s.port)))
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("port %d is in use, perhaps by another JupyterLab; stop that program, or choose a free port with --port", s.port)
	} else if err != nil {
		return fmt.Errorf("%w; choose another --port or --ip", err)
	}
	return listener.Close()
}

// arguments leave Jupyter's token on, as it is by default.
func (s server) arguments() []string {
	args := []string{
		"--ServerApp.root_dir=" + s.notebooks,
		"--ServerApp.ip=" + s.ip,
		fmt.Sprint("--ServerApp.port=", s.port),
		"--ServerApp.port_retries=0",
		"--MappingKernelManager.default_kernel_name=gonb",
		// A dragged slider sends pictures faster than the default limit allows.
		"--ZMQChannelsWebsocketConnection.limit_rate=False",
		// Nothing is fetched behind the reader's back.
		"--LabApp.extension_manager=readonly",
		"--LabApp.news_url=None",
		"--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
	}
	if s.noBrowser {
		args = append(args, "--no-browser")
	}
	if os.Geteuid() == 0 {
		args = append(args, "--allow-root")
	}
	return args
}

// serve runs JupyterLab until it is stopped.
func (l *lab) serve(ctx context.Context, s server) (err error) {
	if err := s.validate(); err != nil {
		return err
	}
	if err := l.install(ctx); err != nil {
		return err
	}
	if s.notebooks, err = filepath.Abs(cmp.Or(s.notebooks, filepath.Join(l.checkout, "notebooks"))); err != nil {
		return err
	}
	if err := l.jupyter(ctx, "jupyter-lab", syscall.SIGTERM, s.arguments()...).Run(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("JupyterLab stopped: %w; see its message above", err)
	}
	return nil
}

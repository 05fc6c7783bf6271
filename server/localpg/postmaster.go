package localpg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	startTimeout  = time.Minute
	startInterval = 10 * time.Millisecond
)

// Start starts a stopped cluster on its old port, and returns once it accepts connections.
func (c *Cluster) Start(ctx context.Context) error {
	if c.postmaster != nil {
		return errors.New("the cluster is already running")
	}
	args := []string{"-D", c.dataDir(), "-h", "127.0.0.1", "-p", strconv.Itoa(c.Port), "-k", ""}
	for _, setting := range c.options.Settings {
		args = append(args, "-c", setting)
	}
	log, err := os.OpenFile(c.logPath(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command := c.Command("postgres", args...)
	command.Stdout, command.Stderr = log, log
	if err := command.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	c.postmaster, c.exited = command.Process, exited
	go func() {
		_ = command.Wait() // the log says more than the status
		close(exited)
	}()
	if err := c.awaitConnections(ctx); err != nil {
		c.Crash()
		return fmt.Errorf("start PostgreSQL: %w\n%s", err, c.Log())
	}
	return nil
}

// Stop shuts the server down cleanly, so that unlogged tables survive.
func (c *Cluster) Stop() { c.signal(syscall.SIGINT) }

// Crash ends the server with no checkpoint. The next Start recovers, and empties unlogged tables.
func (c *Cluster) Crash() { c.signal(syscall.SIGQUIT) }

// Restart is Stop, then Start.
func (c *Cluster) Restart(ctx context.Context) error {
	c.Stop()
	return c.Start(ctx)
}

// Log returns what the server has logged.
func (c *Cluster) Log() string {
	log, _ := os.ReadFile(c.logPath())
	return string(log)
}

func (c *Cluster) logPath() string { return filepath.Join(c.home, "log") }

func (c *Cluster) signal(signal os.Signal) {
	if c.postmaster == nil {
		return
	}
	_ = c.postmaster.Signal(signal) // fails only if it has exited
	<-c.exited
	c.postmaster = nil
}

func (c *Cluster) awaitConnections(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		conn, err := pgconn.Connect(ctx, c.URL("postgres"))
		if err == nil {
			return conn.Close(ctx)
		}
		select {
		case <-c.exited:
			return errors.New("it exited")
		case <-ctx.Done():
			return err
		case <-time.After(startInterval):
		}
	}
}

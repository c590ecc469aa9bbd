package simcli

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	sim "tidegate/firmware-sim"
)

var (
	//go:embed demo-scenario.yaml
	demoScenario []byte
	//go:embed demo-config.yaml
	demoConfig []byte
)

const demoIntroduction = `
tidegate is reading two simulated thermometers, four readings a second each:

  bench   an Arduino on a serial port, timed by its millis()
  loft    a Wi-Fi node on MQTT, with its own clock; now and then a reading is held up

It sums them up in windows of 2 seconds, by the time each reading was taken, computes
each window's swing, and raises an alert while the bench is too warm.

  config        %s
  status page   http://%s/

Ctrl-C stops everything.

`

func newDemoCommand() *cobra.Command {
	var length duration
	var tidegate string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run tidegate on a serial and an MQTT device, and show its results",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, cancel := length.limit(cmd.Context())
			defer cancel()
			return runDemo(ctx, cmd.OutOrStdout(), tidegate)
		},
	}
	cmd.Flags().Var(&length, "for", "stop after this long, and fail unless there was something to show")
	cmd.Flags().StringVar(&tidegate, "tidegate", "tidegate", "the binary to run")
	return cmd
}

func runDemo(ctx context.Context, out io.Writer, tidegate string) (err error) {
	scenario, err := sim.Parse("demo-scenario.yaml", demoScenario)
	if err != nil {
		return err
	}
	s, err := openStage(scenario, sim.Options{}, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	config := filepath.Join(s.scratch, "tidegate.yaml")
	if err := os.WriteFile(config, demoConfig, 0o644); err != nil {
		return err
	}
	statusAddress, err := freeAddress()
	if err != nil {
		return err
	}
	fmt.Fprintf(out, demoIntroduction, config, statusAddress)

	var log bytes.Buffer
	table := &demoTable{out: out, shown: map[string]bool{}}
	daemon := s.command(ctx, tidegate, "run", "-c", config)
	daemon.Env = append(daemon.Env, "STATUS_ADDRESS="+statusAddress)
	daemon.Stdout, daemon.Stderr = table, &log
	defer s.startWhenSubscribed("sensors/loft")()
	switch err = runChild(ctx, daemon); {
	case err != nil:
	case ctx.Err() == nil:
		err = errors.New("tidegate stopped by itself")
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		err = table.missing()
	}
	if err != nil {
		return fmt.Errorf("%w\ntidegate's log:\n%s", err, &log)
	}
	return nil
}

// startWhenSubscribed starts the devices once a client listens to the topic. The function that it
// gives ends the wait.
func (s *stage) startWhenSubscribed(topic string) (stop func()) {
	stopped, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for !s.broker.Subscribed(topic) {
			select {
			case <-stopped:
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
		s.rig.Start()
	}()
	return func() {
		close(stopped)
		<-done
	}
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("find a free port: %w", err)
	}
	defer listener.Close()
	return listener.Addr().String(), nil
}

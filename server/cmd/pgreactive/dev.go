package main

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"os"
	"text/template"

	"github.com/spf13/cobra"

	"github.com/pgreactive/pgreactive/server"
	"github.com/pgreactive/pgreactive/server/demo"
	"github.com/pgreactive/pgreactive/server/localpg"
)

//go:embed dev.txt
var welcome string

func devCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "dev",
		Short: "Run the service on a private PostgreSQL with a demo shop",
		Long: `Run the service on a private PostgreSQL with a demo shop whose orders keep changing.

It uses the newest PostgreSQL on this machine, or that in the directory PG_BIN. Ctrl-C removes the database.`,
		Args: cobra.NoArgs,
	}
	options := newServeOptions(command.Flags())
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		ctx := command.Context()
		cluster, err := localpg.New(ctx, localpg.Options{Settings: []string{"fsync=off"}, Password: rand.Text()})
		if err != nil {
			return unlessInterrupted(ctx, err)
		}
		defer func() { err = errors.Join(err, cluster.Close()) }()
		options.Engine.DatabaseURL = cluster.URL("postgres")
		// First, so that the tables are there for whoever finds the server healthy.
		shop, err := demo.Open(ctx, options.Engine.DatabaseURL)
		if err != nil {
			return unlessInterrupted(ctx, err)
		}
		defer shop.Close()
		return options.serve(ctx, func(ctx context.Context, running *server.Server) error {
			if err := demo.Subscribe(ctx, running.Engine()); err != nil {
				return err
			}
			err := template.Must(template.New("welcome").Parse(welcome)).Execute(command.OutOrStdout(), map[string]any{
				"Listen": running.Addresses, "Config": &options.Config, "Program": os.Args[0], "Subscriptions": demo.Subscriptions,
				"DefaultAddress": running.GRPC == server.DefaultConfig().Listen.GRPC,
			})
			if err != nil {
				return err
			}
			return shop.Trade(ctx)
		})
	}
	return command
}

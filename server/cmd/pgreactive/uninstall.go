package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pgreactive/pgreactive/engine"
)

func uninstallCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove everything that pgreactive made in a database",
		Long:  "Remove the triggers and the schema pgr, and with it every subscription. Stop all replicas first.",
		Args:  cobra.NoArgs,
	}
	databaseURL := databaseFlag(command.Flags())
	command.RunE = func(command *cobra.Command, _ []string) error {
		url, err := databaseURL()
		if err != nil {
			return err
		}
		if err := engine.Uninstall(command.Context(), url); err != nil {
			return err
		}
		_, err = fmt.Fprintln(command.OutOrStdout(), "Nothing of pgreactive is left in the database.")
		return err
	}
	return command
}

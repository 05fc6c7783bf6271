// Command find prints the directory of the PostgreSQL server that localpg would run. The Makefile asks it.
package main

import (
	"fmt"
	"os"

	"github.com/pgreactive/pgreactive/server/localpg"
)

func main() {
	binaries, err := localpg.Find()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(binaries.Dir)
}

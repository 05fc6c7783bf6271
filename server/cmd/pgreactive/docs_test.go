package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pgreactive/pgreactive/server/testkit"
)

func readPage(t *testing.T, path string) string {
	page, err := os.ReadFile(filepath.Join("../../..", path))
	testkit.Must(t, err)
	return string(page)
}

func codeBlocks(page, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

func TestEachFlagIsDocumentedWithItsDefault(t *testing.T) {
	rows := strings.Split(readPage(t, "docs/configuration.md"), "\n")
	for _, command := range []*cobra.Command{serveCommand(), tokenCommand()} {
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			off := slices.Contains([]string{"", "[]", "0s"}, flag.DefValue)
			if !slices.ContainsFunc(rows, func(row string) bool {
				return strings.Contains(row, "`--"+flag.Name+"`") && (off || strings.Contains(row, "| `"+flag.DefValue+"` |"))
			}) {
				t.Errorf("no row has --%s with the default %q", flag.Name, flag.DefValue)
			}
		})
	}
}

func TestSecurityWalkThrough(t *testing.T) {
	page := readPage(t, "docs/security.md")
	statements := codeBlocks(page, "sql")
	db := testkit.NewDatabaseOn(t, testkit.NewCluster(t))
	db.Exec(statements[0])

	grpcAddress, httpAddress := testkit.FreeAddress(t), testkit.FreeAddress(t)
	binary := testkit.Command(t)
	shell := exec.Command("sh", "-ec", strings.ReplaceAll(strings.Join(codeBlocks(page, "sh"), ""), "127.0.0.1:8080", httpAddress))
	shell.Env = append(binary.Environ(), "PATH="+filepath.Dir(binary.Path)+":"+os.Getenv("PATH"), "DATABASE_URL="+db.URL, "no_proxy=*",
		"PGREACTIVE_LISTEN="+grpcAddress, "PGREACTIVE_ADDRESS="+grpcAddress, "PGREACTIVE_HTTP_LISTEN="+httpAddress)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdout, err := shell.StdoutPipe()
	testkit.Must(t, err)
	shell.Stderr = shell.Stdout
	testkit.Must(t, shell.Start())
	end := func() { _ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }
	timer := time.AfterFunc(testkit.Timeout, end)
	t.Cleanup(func() {
		timer.Stop()
		end()
		_ = shell.Wait()
	})

	lines := bufio.NewScanner(stdout)
	expect := func(text string) {
		t.Helper()
		for lines.Scan() {
			if t.Log(lines.Text()); strings.Contains(lines.Text(), text) {
				return
			}
		}
		t.Fatalf("no line had %s", text)
	}
	expect(`"rows":[{"id":1,"title":"Order paper"}]`)
	db.Exec(statements[1])
	expect(`"inserted":[{"id":3,"title":"Fix the door"}]`)
}

package localpg

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
)

const oldestVersion = 14

// installPatterns are where package managers put a server that is not on the PATH.
var installPatterns = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/libexec/postgresql*",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
}

var versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// Binaries is one installation of the PostgreSQL server.
type Binaries struct {
	Dir     string
	Version int // major
}

// Find returns the installation in $PG_BIN, else that of major version $PG_VERSION, else the newest.
func Find() (Binaries, error) {
	wanted := os.Getenv("PG_VERSION")
	var best Binaries
	for _, dir := range candidateDirs() {
		version := versionIn(dir)
		if version >= oldestVersion && version > best.Version && (wanted == "" || wanted == strconv.Itoa(version)) {
			best = Binaries{Dir: dir, Version: version}
		}
	}
	if best.Dir != "" {
		return best, nil
	}
	if wanted == "" {
		wanted = fmt.Sprintf("%d or later", oldestVersion)
	}
	if dir := os.Getenv("PG_BIN"); dir != "" {
		return best, fmt.Errorf("PG_BIN is %s, which holds no PostgreSQL server of version %s", dir, wanted)
	}
	return best, errors.New("found no PostgreSQL server of version " + wanted +
		`: install it ("apt-get install postgresql", "brew install postgresql@18"), or set PG_BIN to the directory of its initdb`)
}

func candidateDirs() []string {
	if dir := os.Getenv("PG_BIN"); dir != "" {
		absolute, _ := filepath.Abs(dir)
		return []string{absolute}
	}
	var dirs []string
	for _, pattern := range installPatterns {
		matches, _ := filepath.Glob(pattern)
		dirs = append(dirs, matches...)
	}
	if path, err := exec.LookPath("initdb"); err == nil {
		if path, err = filepath.EvalSymlinks(path); err == nil {
			dirs = append(dirs, filepath.Dir(path))
		}
	}
	return dirs
}

// versionIn asks the server itself, since a client-only package has the same directory. It returns 0 for none.
func versionIn(dir string) int {
	output, _ := exec.Command(filepath.Join(dir, "postgres"), "--version").Output()
	match := versionPattern.FindSubmatch(output)
	if match == nil {
		return 0
	}
	version, _ := strconv.Atoi(string(match[1]))
	return version
}

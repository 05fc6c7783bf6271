package schema

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
)

// A database that already has the latest version is left alone, so SQL that changes
// without a new migration would never reach it. Add a migration, then a checksum here.
var checksums = []string{"958a4cbbc5840d6e", "af0bb8afc740ec26", "cc4f4cd71ac1a08e", "1a3f7fc415ce2665"}

func TestChangedSQLHasANewVersion(t *testing.T) {
	migrations := migrationScripts()
	sum := fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(append(migrations, scripts("functions/*.sql")...), Ring))))
	if len(checksums) != len(migrations) || checksums[len(checksums)-1] != sum {
		t.Errorf("version %d has the checksum %s, and those on record are %v", len(migrations), sum, checksums)
	}
}

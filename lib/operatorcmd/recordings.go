package operatorcmd

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/recording"
)

// recordingsCommand stands in for tar, which the image lacks.
func recordingsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "recordings", Short: "Print the recordings as a tar archive, for hookctl recordings.", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir := strings.TrimSpace(os.Getenv(protocol.RecordDir))
			if dir == "" {
				return errors.New(protocol.RecordDir + " is not set in this pod")
			}
			return archiveRecordings(cmd.OutOrStdout(), dir)
		},
	}
}

func archiveRecordings(out io.Writer, dir string) error {
	archive := tar.NewWriter(out)
	for _, name := range recording.List(dir) {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue // a run has made room meanwhile
		}
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(content))})
		}
		if err == nil {
			_, err = archive.Write(content)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

package checkpoint

import (
	"os"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// lookInside stamps the files of one folder.
func lookInside(dirPath string, files []file) {
	dir, err := os.OpenRoot(dirPath)
	if err != nil {
		return
	}
	defer dir.Close()
	for i := range files {
		base, storable := files[i].base()
		if info, err := dir.Lstat(base); err == nil && storable && paths.IsFileOrLink(info) {
			files[i].now = stampOf(info)
		}
	}
}

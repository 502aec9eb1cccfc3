// Command sagalog records the tool calls of AI agents and verifies the record.
package main

import (
	"os"

	"github.com/sagalog/sagalog/cmd/sagalog/internal/cli"
)

func main() { os.Exit(cli.Main()) }

package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/mainstay/mainstay/cli/internal/openapi"
)

func newImport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Write a project from a service's description",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newImportOpenAPI())
	return cmd
}

func newImportOpenAPI() *cobra.Command {
	var opts openapi.Options
	cmd := &cobra.Command{
		Use:   "openapi FILE --out DIR",
		Short: "Import a Swagger 2 or OpenAPI 3 description, in JSON or YAML",
		Long: `Writes a schema and settings for the service that FILE describes, and lists what it
could not express. If DIR is a project already, the service is added to it: the
settings gain some lines, and no file is overwritten.`,
		Example: "  mainstay import openapi orders.yaml --out gateway --tag carts --tag checkout",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.File = args[0]
			result, err := openapi.Import(cmd.Context(), opts)
			if err == nil {
				printImport(cmd.OutOrStdout(), result)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&opts.Dir, "out", "o", "", "the project's `folder`")
	flags.StringVar(&opts.Service, "service", "", "the service's `name` (default: from the description's title)")
	flags.StringArrayVar(&opts.Tags, "tag", nil, "import only operations with this `tag`; may be repeated")
	flags.StringArrayVar(&opts.Paths, "path", nil, "import only operations at or beneath this `path`; may be repeated")
	flags.BoolVar(&opts.KeepNames, "keep-names", false, "spell fields and arguments as the service does, not in camelCase")
	flags.BoolVar(&opts.RemoteRefs, "remote-refs", false, "fetch each $ref that names a URL")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	cobra.CheckErr(cmd.MarkFlagDirname("out"))
	return cmd
}

func printImport(w io.Writer, r *openapi.Result) {
	settings := "and " + r.Settings
	if r.Added {
		settings = fmt.Sprintf("and added the service %s to %s", r.Service, r.Settings)
	}
	fmt.Fprintf(w, "Imported %s of %s. Wrote %s %s.\n", humanize.Comma(int64(r.Imported)), english.Plural(r.Operations, "operation", ""), r.Schema, settings)
	if len(r.Notes) > 0 {
		fmt.Fprintf(w, "\nWhat the description says and the schema does not:\n  %s\n", strings.Join(r.Notes, "\n  "))
	}
	fmt.Fprintf(w, "\nThe settings read %s. Next:\n\n  mainstay serve --dev --config %s\n", english.WordSeries(r.Variables, "and"), r.Settings)
}

package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/mainstay/mainstay/cli/internal/importer"
	"github.com/mainstay/mainstay/cli/internal/importer/graphql"
	"github.com/mainstay/mainstay/cli/internal/importer/openapi"
	"github.com/mainstay/mainstay/cli/internal/importer/proto"
)

func newImport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Add a REST, GraphQL or gRPC service to a project, from its description",
		Long: `Import writes a service's schema to a generated file, and lists what it could not
express. It starts a project in --out, or adds the service to the one that is there.
Put your own changes in an overlay, and --update can rewrite the generated file.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newImportOpenAPI(), newImportGraphQL(), newImportProto())
	return cmd
}

func newImportOpenAPI() *cobra.Command {
	var opts openapi.Options
	cmd := importCommand(&opts.Options, func(ctx context.Context, args []string) (*importer.Result, error) {
		opts.File = args[0]
		return openapi.Import(ctx, opts)
	})
	cmd.Use, cmd.Args = "openapi FILE --out DIR", cobra.ExactArgs(1)
	cmd.Short = "Import a Swagger 2 or OpenAPI 3 description, in JSON or YAML"
	cmd.Example = "  mainstay import openapi orders.yaml --out gateway --tag carts --exclude 'DELETE *'"
	flags := cmd.Flags()
	flags.StringArrayVar(&opts.Tags, "tag", nil, "import the operations with this `tag`; may be repeated")
	flags.StringArrayVar(&opts.Paths, "path", nil, "import the operations at or beneath this `path`; may be repeated")
	flags.BoolVar(&opts.KeepNames, "keep-names", false, "spell fields and arguments as the service does, not in camelCase")
	flags.BoolVar(&opts.RemoteRefs, "remote-refs", false, "fetch each $ref that names a URL")
	addRootFlags(cmd, &opts.Choices)
	return cmd
}

func newImportGraphQL() *cobra.Command {
	var opts graphql.Options
	cmd := importCommand(&opts.Options, func(ctx context.Context, args []string) (*importer.Result, error) {
		opts.Sources = args
		return graphql.Import(ctx, opts)
	})
	cmd.Use, cmd.Short = "graphql FILE...|URL --out DIR", "Import a GraphQL service from its SDL, its introspection JSON or its URL"
	cmd.Example = `  mainstay import graphql https://books.internal/graphql --out gateway --header "Authorization: Bearer $TOKEN"`
	addHeaderFlag(cmd, &opts.Headers)
	return cmd
}

func newImportProto() *cobra.Command {
	var opts proto.Options
	cmd := importCommand(&opts.Options, func(ctx context.Context, args []string) (*importer.Result, error) {
		opts.Sources = args
		return proto.Import(ctx, opts)
	})
	cmd.Use, cmd.Short = "proto FILE...|URL --out DIR", "Import a gRPC service from its .proto files, a descriptor set or its reflection"
	cmd.Example = "  mainstay import proto proto/shop/v1/stock.proto --out gateway\n  mainstay import proto http://127.0.0.1:9000 --out gateway"
	cmd.Flags().StringArrayVarP(&opts.ImportPaths, "import-path", "I", nil, "look for imports in this `folder`; may be repeated")
	addHeaderFlag(cmd, &opts.Headers)
	addRootFlags(cmd, &opts.Choices)
	return cmd
}

// importCommand returns a command with the flags that all importers have.
func importCommand(opts *importer.Options, run func(context.Context, []string) (*importer.Result, error)) *cobra.Command {
	cmd := &cobra.Command{
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := run(cmd.Context(), args)
			if err != nil {
				return err
			}
			printImport(cmd.OutOrStdout(), result)
			if result.Changes == nil || len(result.Changes.Problems) == 0 {
				return nil
			} else if err := result.Changes.Problems.Err(); err != nil {
				return err
			}
			printProblems(cmd.ErrOrStderr(), result.Changes.Problems)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&opts.Dir, "out", "o", "", "the project's `folder`")
	flags.StringVar(&opts.Service, "service", "", "the service's `name` (default: from its description)")
	flags.BoolVar(&opts.Update, "update", false, "rewrite the service's generated file, and report each overlay that no longer fits")
	flags.StringArrayVar(&opts.Operations, "operation", nil, "import the operations that match this `pattern`; may be repeated")
	flags.StringArrayVar(&opts.Exclude, "exclude", nil, "leave out the operations that match this `pattern`; may be repeated")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	cobra.CheckErr(cmd.MarkFlagDirname("out"))
	return cmd
}

func addRootFlags(cmd *cobra.Command, choices *importer.Choices) {
	cmd.Flags().StringArrayVar(&choices.Queries, "query", nil, "make queries of the operations that match this `pattern`, as they change nothing")
	cmd.Flags().StringArrayVar(&choices.Mutations, "mutation", nil, "make mutations of the operations that match this `pattern`")
}

func addHeaderFlag(cmd *cobra.Command, headers *[]string) {
	cmd.Flags().StringArrayVarP(headers, "header", "H", nil, "send this `header` to the URL, as \"Name: value\"; only its name is saved")
}

func printImport(w io.Writer, r *importer.Result) {
	fmt.Fprintf(w, "Imported %s of %s into %s.\n", humanize.Comma(int64(r.Imported)), english.Plural(r.Operations, "operation", ""), r.Schema)
	if len(r.Notes) <= shortList {
		printList(w, "What the description says and the schema does not", r.Notes)
	} else {
		printList(w, "Left out", r.Skipped)
		fmt.Fprintf(w, "\nThat file ends with all %s notes on what the description says and the schema does not.\n", humanize.Comma(int64(len(r.Notes))))
	}
	if r.Changes != nil {
		printList(w, "New", r.Changes.Added)
		printList(w, "Gone", r.Changes.Removed)
		return
	}
	fmt.Fprintf(w, "\n%s now has the service %s, which reads:\n", r.Settings, r.Service)
	for _, v := range r.Variables {
		fmt.Fprintf(w, "  %s: %s\n", v.Name, v.Hint)
	}
	if r.Overlay != "" {
		fmt.Fprintf(w, "\nYour own changes go in %s.", r.Overlay)
	}
	fmt.Fprintf(w, "\nNext:\n\n  mainstay serve --dev --config %s\n", r.Settings)
}

// shortList is the most lines that are printed under one heading.
const shortList = 20

func printList(w io.Writer, heading string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintf(w, "\n%s:\n  %s\n", heading, strings.Join(lines[:min(len(lines), shortList)], "\n  "))
	}
	if len(lines) > shortList {
		fmt.Fprintf(w, "  and %s more\n", humanize.Comma(int64(len(lines)-shortList)))
	}
}

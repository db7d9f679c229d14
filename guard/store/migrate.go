package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivermigrate"
)

const (
	// formatVersion is the number of the last migration. A released migration never changes.
	formatVersion = 4
	versionTable  = "mainstay_migrations"
)

//go:embed migrations
var migrations embed.FS

// migrate brings the database to formatVersion. It only reads one that is there already, or past it.
func migrate(ctx context.Context, db database) error {
	if current, err := isCurrent(ctx, db); current || err != nil {
		return err
	}
	files, err := fs.Sub(migrations, db.dialect().migrations)
	if err != nil {
		return err
	}
	// River's tables are part of the format: a later River needs a migration of its own here.
	queue := goose.NewGoMigration(2, &goose.GoFunc{
		RunDB: func(ctx context.Context, _ *sql.DB) error { return db.migrateRiver(ctx, 8) },
	}, nil)
	return db.migrating(ctx, func(conns *sql.DB) error {
		if current, err := isCurrent(ctx, db); current || err != nil {
			return err
		}
		provider, err := goose.NewProvider(db.dialect().goose, conns, files,
			goose.WithTableName(versionTable), goose.WithGoMigrations(queue), goose.WithDisableGlobalRegistry(true))
		if err == nil {
			_, err = provider.Up(ctx)
		}
		return err
	})
}

func isCurrent(ctx context.Context, db database) (bool, error) {
	var tables, version int
	if err := db.reader().QueryRowContext(ctx, db.dialect().hasTable, versionTable).Scan(&tables); tables == 0 {
		return false, err
	}
	err := db.reader().QueryRowContext(ctx, `SELECT coalesce(max(version_id), 0) FROM `+versionTable).Scan(&version)
	if version > formatVersion {
		return false, fmt.Errorf("%w (its format is %d, and this version knows %d): upgrade this gateway",
			ErrNewer, version, formatVersion)
	}
	return version == formatVersion, err
}

func migrateRiver[Tx any](ctx context.Context, driver riverdriver.Driver[Tx], version int) error {
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: silent()})
	if err != nil {
		return err
	}
	// A process may have died between River's last step and the note that it was taken.
	applied, err := migrator.ExistingVersions(ctx)
	if err != nil || len(applied) >= version {
		return err
	}
	_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, &rivermigrate.MigrateOpts{TargetVersion: version})
	return err
}

//! Stages as folders: `PUT`, `LIST` and `REMOVE`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use md5::{Digest, Md5};

use super::catalog::{STAGE, TABLE};
use super::grid::row;
use super::{Grid, Session};
use crate::dialect::sql::{Cursor, Kind, Script, as_text};
use crate::dialect::{Location, Map};
use crate::sink::Staged;
use crate::source::{Compression, Entry, Origin, look_up};
use crate::{Dialect, Error, Input, Load, LoadBuilder, Result};

impl Session {
    /// A load of this SQL, with the stages and file formats that it uses, and their folders.
    pub(super) fn builder(&self, sql: &str) -> Result<LoadBuilder> {
        let used = self.catalog.used_by(sql);
        let definitions: String = used.iter().map(|object| &*object.sql).collect();
        let mut maps = self.maps.clone();
        let script = Script::new("", sql);
        let lexed = script.lex_as(self.setting.flavor())?;
        let mut at = lexed.all();
        while !at.is_done() && self.setting.dialect == Dialect::Snowflake {
            let is_source = at.advance().eq_ignore_ascii_case("FROM");
            let text =
                if at.kind() == Some(Kind::String) { as_text({ at }.string()?) } else { at.text().into() };
            maps.extend(
                text.strip_prefix('@')
                    .filter(|_| is_source)
                    .map(|stage| self.stage_map(stage))
                    .transpose()?
                    .flatten(),
            );
        }
        let mut load = self.setting.load(&format!("{definitions} {sql}"));
        load.request.maps = maps;
        load.request.removed_files = self.removed_files.clone();
        Ok(load)
    }

    /// The folder of an internal stage, unless the user has given one.
    fn stage_map(&self, location: &str) -> Result<Option<Map>> {
        let (stage, path) = location.split_once('/').unwrap_or((location, ""));
        if path.split('/').any(|part| part == "..") || path.starts_with('/') {
            return Err(Error::sql(format!("@{location} leads out of its stage")));
        }
        let prefix = format!("@{}", if stage.contains('%') { stage.replace('"', "") } else { stage.into() });
        let is_mapped = |name: &str| {
            self.maps.iter().any(|map| {
                map.prefix
                    .trim_end_matches('/')
                    .strip_prefix('@')
                    .is_some_and(|mapped| mapped.eq_ignore_ascii_case(name))
            })
        };
        if is_mapped(stage) || stage.rsplit('.').next().is_some_and(is_mapped) {
            return Ok(None);
        }
        let read = |kind| self.catalog.read(kind, &mut Script::new("", stage.replace('%', "")).lex()?.all());
        let name = match stage {
            "~" => stage.into(),
            _ if stage.contains('%') => format!("%{}", read(TABLE)?.name),
            _ if read(STAGE)?.sql.contains(" URL = ") => return Ok(None),
            _ => read(STAGE)?.name.to_string(),
        };
        Ok(Some(Map { prefix, folder: self.warehouse.get_stage_directory(&name) }))
    }

    /// A load from a location that is followed by these options. It serves to find the files.
    pub(super) fn locate(&self, location: &str, options: &str) -> Result<Load> {
        self.builder(&format!(
            "CREATE TABLE \"files\" (v VARIANT); COPY INTO \"files\" FROM {location} {options}"
        ))?
        .build()
    }

    /// A stage that this session has dropped lists as empty, as it does in Snowflake's published output.
    fn is_dropped(&self, location: &str) -> bool {
        let stage = Script::new("", location.trim_start_matches('@').split('/').next().unwrap_or_default());
        stage.lex().and_then(|stage| self.catalog.read_name(&mut stage.all())).is_ok_and(|name| {
            self.catalog.find(STAGE, &name).is_none()
                && self.catalog.dropped_stages.contains(&self.catalog.qualified(STAGE, &name))
        })
    }

    fn listed(&self, mut body: Cursor) -> Result<Vec<Entry>> {
        let location = body.advance();
        if self.is_dropped(location) {
            return Ok(Vec::new());
        }
        let options = body.rest();
        if !body.is_done() && !body.is_at("PATTERN =") {
            return Err(body.unexpected("PATTERN or ';'"));
        }
        files_of(&self.locate(location, &format!("{options} FILE_FORMAT = (TYPE = CSV)"))?)
    }

    pub(super) fn list(&self, body: Cursor) -> Result<Grid> {
        let describe = |entry: &Entry| {
            let hash = match &entry.origin {
                Origin::Object(object) => object.version.e_tag.as_ref().map(|tag| tag.replace('"', "")),
                _ => {
                    let mut hash = Md5::new();
                    entry.read_through(|bytes| hash.update(bytes))?;
                    Some(hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
                }
            };
            Ok(row![
                entry.name.in_results,
                entry.size,
                hash,
                entry.modified().strftime("%a, %-d %b %Y %T GMT").to_string()
            ])
        };
        let rows = self.listed(body)?.iter().map(describe).collect::<Result<Vec<_>>>()?;
        Grid::of(self.setting.dialect, "name, size#, md5, last_modified", rows)
    }

    /// Refuses `statement` if it would delete an object in S3, which the real load may need.
    pub(super) fn refuse_deleting_objects(&self, statement: &str, entries: &[Entry]) -> Result<()> {
        match entries.iter().find_map(Entry::url).filter(|_| self.deletes_files) {
            Some(url) => Err(Error::Usage(format!(
                "{statement} would delete {url}, and loadgate deletes nothing in S3"
            ))),
            None => Ok(()),
        }
    }

    /// Takes a file out of its stage. Only a copy in an internal stage is deleted, unless `deletes_files` is set.
    pub(super) fn remove_from_stage(&mut self, entry: &Entry) -> Result<()> {
        match entry.path() {
            Some(path) if self.deletes_files || self.warehouse.owns_staged_file(path) => {
                fs::remove_file(path).map_err(Error::write(path))
            }
            _ => {
                Arc::make_mut(&mut self.removed_files).extend(entry.get_location());
                Ok(())
            }
        }
    }

    /// Whether a stage lists a file at `path`.
    pub(super) fn is_staged(&self, path: &Path) -> Result<bool> {
        Ok(!self.removed_files.contains(path) && look_up(&[path.into()])?.pop().flatten().is_some())
    }

    /// Writes a file of a stage, which takes its name only once `write` has succeeded. Returns its size.
    pub(super) fn write_to_stage(
        &mut self,
        path: &Path,
        as_gzip: bool,
        write: impl FnOnce(&mut dyn io::Write) -> Result<()>,
    ) -> Result<u64> {
        Staged::create_parent_directory(path)?;
        let mut file = Staged::create(path)?;
        if as_gzip {
            let mut encoder = flate2::write::GzEncoder::new(&mut file, flate2::Compression::fast());
            write(&mut encoder)?;
            encoder.try_finish().map_err(Error::write(path))?;
        } else {
            write(&mut file)?;
        }
        let len = file.len()?;
        file.finish()?.publish()?;
        Arc::make_mut(&mut self.removed_files).remove(path);
        Ok(len)
    }

    pub(super) fn remove(&mut self, body: Cursor) -> Result<Grid> {
        let entries = self.listed(body)?;
        self.refuse_deleting_objects("REMOVE", &entries)?;
        for entry in &entries {
            self.remove_from_stage(entry)?;
        }
        Grid::of(
            self.setting.dialect,
            "name, result",
            entries.iter().map(|entry| row![entry.name.in_results, "removed"]),
        )
    }

    pub(super) fn put(&mut self, mut body: Cursor) -> Result<Grid> {
        let url = if body.kind() == Some(Kind::String) {
            as_text(body.string()?)
        } else {
            body.take(Kind::Location, "a file:// path")?.into()
        };
        let source = url
            .strip_prefix("file://")
            .ok_or_else(|| Error::sql("PUT takes a path that starts with file://"))?;
        let load = self.locate(body.advance(), "FILE_FORMAT = (TYPE = CSV)")?;
        let (mut compresses, mut overwrites) = (true, false);
        while !body.is_done() {
            let option = body
                .eat_any(&["AUTO_COMPRESS =", "OVERWRITE =", "PARALLEL =", "SOURCE_COMPRESSION ="])
                .ok_or_else(|| body.unexpected("an option of PUT"))?;
            match option {
                "AUTO_COMPRESS =" => compresses = flag(&mut body)?,
                "OVERWRITE =" => overwrites = flag(&mut body)?,
                _ => drop(body.advance()),
            }
        }
        let folder = path_to_change(&load)?;
        let put = |entry: &Entry| -> Result<_> {
            let (name, start) = (&entry.relative, entry.start(16)?);
            let codec =
                Compression::BY_CONTENT.codec(name, &start).map(|codec| codec.to_string().to_uppercase());
            let was = codec.or(start.starts_with(b"PAR1").then(|| "PARQUET".into()));
            let packs = compresses && was.is_none();
            let (target, was) =
                (format!("{name}{}", if packs { ".gz" } else { "" }), was.unwrap_or("NONE".into()));
            let (path, now) = (folder.join(&target), if packs { "GZIP" } else { &was });
            let is_skipped = !overwrites && self.is_staged(&path)?;
            let mut size = 0;
            if !is_skipped {
                let mut from = entry.reader(u64::MAX).map_err(Error::read(&entry.name.in_results))?;
                size = self.write_to_stage(&path, packs, |to| {
                    io::copy(&mut from, to).map(drop).map_err(Error::write(&path))
                })?;
            }
            Ok(row![
                name,
                target,
                entry.size,
                size,
                was,
                now,
                if is_skipped { "SKIPPED" } else { "UPLOADED" },
                ""
            ])
        };
        if Path::new(source).is_dir() {
            return Err(Error::sql(format!(
                "{source} is a folder; name its files, as in {}/*",
                source.trim_end_matches('/')
            )));
        }
        let rows = Input::path(source)
            .entries()?
            .iter()
            .filter(|entry| entry.is_named)
            .map(put)
            .collect::<Result<Vec<_>>>()?;
        Grid::of(
            self.setting.dialect,
            "source, target, source_size#, target_size#, source_compression, target_compression, status, message",
            rows,
        )
    }
}

pub fn flag(body: &mut Cursor) -> Result<bool> {
    body.eat_any(&["TRUE", "'TRUE'", "FALSE", "'FALSE'"])
        .map(|word| word.contains("TRUE"))
        .ok_or_else(|| body.unexpected("TRUE or FALSE"))
}

fn location(load: &Load) -> Result<&Location> {
    load.statement.selection.from.as_ref().ok_or_else(|| Error::sql("the statement names no location"))
}

pub fn path_to_change(load: &Load) -> Result<PathBuf> {
    location(load)?.path_to_change(&load.request.maps)
}

/// The files that a load would take. In a script there may be none.
pub fn files_of(load: &Load) -> Result<Vec<Entry>> {
    let path = location(load)?.path(&load.request.maps)?;
    let is_internal = |map: &Map| {
        map.prefix.starts_with('@')
            && path.starts_with(&map.folder)
            && map.folder.parent().is_some_and(|stages| stages.ends_with("stages"))
    };
    if load.request.maps.iter().any(|map| is_internal(map) && !map.folder.exists()) {
        return Ok(Vec::new());
    }
    match load.statement.selection.select(&[], &load.request, &mut Vec::new()) {
        Err(Error::NoInput(_)) => Ok(Vec::new()),
        selected => selected,
    }
}

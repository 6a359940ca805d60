//! A read-only file system whose one folder, `assets`, holds what a plugin sees of the assets.
//!
//! Files have no times, and folders list in order of name, so that results repeat.

use bytes::Bytes;
use twox_hash::XxHash3_64;
use wasmtime::{Result, component::Resource};
use wasmtime_wasi::p2::{
    DynInputStream, DynOutputStream, FsError, FsResult, IoError,
    bindings::{
        filesystem::types::ErrorCode,
        sync::filesystem::{
            preopens,
            types::{
                self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry,
                DirectoryEntryStream, MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
            },
        },
    },
    pipe::MemoryInputPipe,
};

use crate::{
    plugins::wasm::{
        guest::Guest,
        sections::MAX_PATH_BYTES,
        stacks::{Interpreter, PYTHON_FOLDERS},
    },
    systems::api::{Call, VisibleAssets},
};

const ASSETS: &str = "assets";
const MAX_OPEN_FILES: u32 = 1024;
/// What finding a name costs, in bytes of copying.
const LOOKUP_BYTES: usize = 1024;

type Handle = Resource<types::Descriptor>;

/// A file or a folder.
#[derive(Clone, Default)]
struct Node {
    /// From the root, whose own is empty.
    path: String,
    /// `None` for a folder.
    contents: Option<Bytes>,
}

impl Node {
    fn kind(&self) -> DescriptorType {
        if self.contents.is_some() {
            DescriptorType::RegularFile
        } else {
            DescriptorType::Directory
        }
    }

    fn stat(&self) -> DescriptorStat {
        DescriptorStat {
            type_: self.kind(),
            link_count: 1,
            size: self.contents.as_ref().map_or(0, |it| it.len() as u64),
            data_access_timestamp: None,
            data_modification_timestamp: None,
            status_change_timestamp: None,
        }
    }

    fn hash(&self) -> MetadataHashValue {
        MetadataHashValue { lower: XxHash3_64::oneshot(self.path.as_bytes()), upper: 0 }
    }

    fn contents_from(&self, offset: u64) -> FsResult<Bytes> {
        let contents = self.contents.as_ref().ok_or(ErrorCode::BadDescriptor)?;
        Ok(contents.slice(offset.min(contents.len() as u64) as usize..))
    }
}

/// How far a folder has been listed.
enum Listing {
    Root {
        is_done: bool,
    },
    /// Both are in terms of assets' names: what the folder's begin with, and the least that is left.
    Assets {
        prefix: String,
        next: String,
    },
}

impl Listing {
    fn next(&mut self, assets: VisibleAssets<'_>) -> Option<DirectoryEntry> {
        let entry = |type_, name: &str| DirectoryEntry { type_, name: name.to_owned() };
        let (prefix, next) = match self {
            Self::Root { is_done } => {
                return (!std::mem::replace(is_done, true))
                    .then(|| entry(DescriptorType::Directory, ASSETS));
            }
            Self::Assets { prefix, next } => (prefix, next),
        };
        let rest = assets.first_from(next)?.strip_prefix(prefix.as_str())?;
        // `0` sorts just after `/`, and so passes all that is in a folder.
        let (kind, name, after) = match rest.split_once('/') {
            Some((folder, _)) => (DescriptorType::Directory, folder, '0'),
            None => (DescriptorType::RegularFile, rest, '\0'),
        };
        *next = format!("{prefix}{name}{after}");
        Some(entry(kind, name))
    }
}

/// The table holds our own types under handles that the bindings give theirs.
fn borrow<T: 'static, U: 'static>(handle: &Resource<T>) -> Resource<U> {
    Resource::new_borrow(handle.rep())
}

fn files(call: Option<&Call>) -> FsResult<VisibleAssets<'_>> {
    Ok(call.and_then(Call::files).ok_or(ErrorCode::NoEntry)?)
}

impl Guest {
    fn charge_files(&self, bytes: usize) -> FsResult<()> {
        self.charge_bytes(bytes as u64).map_err(FsError::trap)
    }

    /// `bytes` have been copied from the guest for nothing.
    fn refuse_write<T>(&self, bytes: usize) -> FsResult<T> {
        self.charge_files(bytes)?;
        Err(ErrorCode::ReadOnly.into())
    }

    fn node(&self, handle: &Handle) -> FsResult<&Node> {
        Ok(self.wasi.table.get(&borrow(handle))?)
    }

    fn open<T: Send + 'static, U: 'static>(&mut self, file: T) -> FsResult<Resource<U>> {
        if self.wasi.open_files == MAX_OPEN_FILES {
            return Err(ErrorCode::Quota.into());
        }
        self.wasi.open_files += 1;
        Ok(Resource::new_own(self.wasi.table.push(file)?.rep()))
    }

    fn close<T: 'static>(&mut self, handle: u32) -> Result<()> {
        self.wasi.table.delete(Resource::<T>::new_own(handle))?;
        self.wasi.open_files -= 1;
        Ok(())
    }

    /// Follows `path` from a folder.
    fn find(&self, from: &Handle, path: &str) -> FsResult<Node> {
        self.charge_files(path.len() + LOOKUP_BYTES)?;
        let (mut node, assets) = (self.node(from)?.clone(), files(self.call.as_ref())?);
        if path.len() > 4 * MAX_PATH_BYTES {
            return Err(ErrorCode::NameTooLong.into());
        } else if path.starts_with('/') {
            return Err(ErrorCode::NotPermitted.into());
        } else if path.is_empty() {
            return Err(ErrorCode::NoEntry.into());
        }
        for part in path.split('/') {
            if node.contents.is_some() {
                return Err(ErrorCode::NotDirectory.into());
            }
            match part {
                "" | "." => {}
                ".." if node.path.is_empty() => return Err(ErrorCode::NotPermitted.into()),
                ".." => node.path.truncate(node.path.rfind('/').unwrap_or(0)),
                ASSETS if node.path.is_empty() => node.path += ASSETS,
                _ => {
                    node.path = format!("{}/{part}", node.path);
                    let name = asset_name(&node.path).ok_or(ErrorCode::NoEntry)?;
                    let folder = format!("{name}/");
                    node.contents = assets.share(name);
                    if node.contents.is_none()
                        && !assets.first_from(&folder).is_some_and(|it| it.starts_with(&folder))
                    {
                        return Err(ErrorCode::NoEntry.into());
                    }
                }
            }
        }
        Ok(node)
    }
}

fn asset_name(path: &str) -> Option<&str> {
    path.strip_prefix(ASSETS)?.strip_prefix('/')
}

impl preopens::Host for Guest {
    fn get_directories(&mut self) -> Result<Vec<(Handle, String)>> {
        if self.call.as_ref().is_some_and(|call| call.files().is_none()) {
            return Ok(Vec::new());
        }
        // Python code finds its files from `__file__`, which names the folder that it was built in.
        let is_python =
            matches!(self.plugin.source_map.interpreter, Some((Interpreter::CPython, _)));
        let paths = ["/"].into_iter().chain(is_python.then_some(PYTHON_FOLDERS[0]));
        Ok(paths
            .filter_map(|path| Some((self.open(Node::default()).ok()?, path.to_owned())))
            .collect())
    }
}

impl types::Host for Guest {
    fn convert_error_code(&mut self, error: FsError) -> Result<types::ErrorCode> {
        error.downcast().map(Into::into)
    }

    fn filesystem_error_code(&mut self, _: Resource<IoError>) -> Result<Option<types::ErrorCode>> {
        Ok(None)
    }
}

impl types::HostDirectoryEntryStream for Guest {
    fn read_directory_entry(
        &mut self,
        listing: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        self.charge_files(LOOKUP_BYTES)?;
        let listing: &mut Listing = self.wasi.table.get_mut(&borrow(&listing))?;
        Ok(listing.next(files(self.call.as_ref())?))
    }

    fn drop(&mut self, listing: Resource<DirectoryEntryStream>) -> Result<()> {
        self.close::<Listing>(listing.rep())
    }
}

impl types::HostDescriptor for Guest {
    fn open_at(
        &mut self,
        from: Handle,
        _: PathFlags,
        path: String,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Handle> {
        if how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE)
            || flags.contains(DescriptorFlags::WRITE)
        {
            return self.refuse_write(path.len());
        }
        let node = self.find(&from, &path)?;
        if how.contains(OpenFlags::DIRECTORY) && node.contents.is_some() {
            return Err(ErrorCode::NotDirectory.into());
        }
        self.open(node)
    }

    fn drop(&mut self, file: Handle) -> Result<()> {
        self.close::<Node>(file.rep())
    }

    fn read(&mut self, file: Handle, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let rest = self.node(&file)?.contents_from(offset)?;
        let part = &rest[..length.min(rest.len() as u64) as usize];
        self.charge_files(part.len())?;
        Ok((part.to_vec(), rest.is_empty()))
    }

    fn read_via_stream(&mut self, file: Handle, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let stream: DynInputStream =
            Box::new(MemoryInputPipe::new(self.node(&file)?.contents_from(offset)?));
        Ok(self.wasi.table.push(stream)?)
    }

    fn read_directory(&mut self, folder: Handle) -> FsResult<Resource<DirectoryEntryStream>> {
        let listing = match self.node(&folder)? {
            Node { contents: Some(_), .. } => return Err(ErrorCode::NotDirectory.into()),
            Node { path, .. } if path.is_empty() => Listing::Root { is_done: false },
            Node { path, .. } => {
                let prefix = asset_name(path).map(|name| format!("{name}/")).unwrap_or_default();
                Listing::Assets { next: prefix.clone(), prefix }
            }
        };
        self.open(listing)
    }

    fn get_flags(&mut self, _: Handle) -> FsResult<DescriptorFlags> {
        Ok(DescriptorFlags::READ)
    }

    fn get_type(&mut self, file: Handle) -> FsResult<DescriptorType> {
        Ok(self.node(&file)?.kind())
    }

    fn stat(&mut self, file: Handle) -> FsResult<DescriptorStat> {
        Ok(self.node(&file)?.stat())
    }

    fn stat_at(&mut self, from: Handle, _: PathFlags, path: String) -> FsResult<DescriptorStat> {
        Ok(self.find(&from, &path)?.stat())
    }

    fn metadata_hash(&mut self, file: Handle) -> FsResult<MetadataHashValue> {
        Ok(self.node(&file)?.hash())
    }

    fn metadata_hash_at(
        &mut self,
        from: Handle,
        _: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        Ok(self.find(&from, &path)?.hash())
    }

    fn is_same_object(&mut self, a: Handle, b: Handle) -> Result<bool> {
        Ok(self.node(&a)?.path == self.node(&b)?.path)
    }

    /// Nothing here is a link.
    fn readlink_at(&mut self, from: Handle, path: String) -> FsResult<String> {
        self.find(&from, &path)?;
        Err(ErrorCode::Invalid.into())
    }

    fn advise(&mut self, _: Handle, _: u64, _: u64, _: Advice) -> FsResult<()> {
        Ok(())
    }

    fn sync(&mut self, _: Handle) -> FsResult<()> {
        Ok(())
    }

    fn sync_data(&mut self, _: Handle) -> FsResult<()> {
        Ok(())
    }

    fn write(&mut self, _: Handle, bytes: Vec<u8>, _: u64) -> FsResult<u64> {
        self.refuse_write(bytes.len())
    }

    fn write_via_stream(&mut self, _: Handle, _: u64) -> FsResult<Resource<DynOutputStream>> {
        self.refuse_write(0)
    }

    fn append_via_stream(&mut self, _: Handle) -> FsResult<Resource<DynOutputStream>> {
        self.refuse_write(0)
    }

    fn set_size(&mut self, _: Handle, _: u64) -> FsResult<()> {
        self.refuse_write(0)
    }

    fn set_times(&mut self, _: Handle, _: NewTimestamp, _: NewTimestamp) -> FsResult<()> {
        self.refuse_write(0)
    }

    fn set_times_at(
        &mut self,
        _: Handle,
        _: PathFlags,
        path: String,
        _: NewTimestamp,
        _: NewTimestamp,
    ) -> FsResult<()> {
        self.refuse_write(path.len())
    }

    fn create_directory_at(&mut self, _: Handle, path: String) -> FsResult<()> {
        self.refuse_write(path.len())
    }

    fn remove_directory_at(&mut self, _: Handle, path: String) -> FsResult<()> {
        self.refuse_write(path.len())
    }

    fn unlink_file_at(&mut self, _: Handle, path: String) -> FsResult<()> {
        self.refuse_write(path.len())
    }

    fn rename_at(&mut self, _: Handle, old: String, _: Handle, new: String) -> FsResult<()> {
        self.refuse_write(old.len() + new.len())
    }

    fn link_at(
        &mut self,
        _: Handle,
        _: PathFlags,
        old: String,
        _: Handle,
        new: String,
    ) -> FsResult<()> {
        self.refuse_write(old.len() + new.len())
    }

    fn symlink_at(&mut self, _: Handle, old: String, new: String) -> FsResult<()> {
        self.refuse_write(old.len() + new.len())
    }
}

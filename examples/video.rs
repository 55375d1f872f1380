//! Asks a model about a video, which a converter turns into frames. It needs ffmpeg and ffprobe.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};

use clap::Parser;
use tokio::process::Command;
use tool_sdk::{
    Agent, Converter, File, Image, MimeType, Prompt, Provider, Resource, RunContext, ToolError,
    ToolResponse, async_trait,
};

const FRAMES: u32 = 8;

/// Asks a model about a video.
#[derive(Parser)]
struct Options {
    /// API/NAME, such as anthropic/claude-sonnet-5-6
    #[arg(long)]
    model: String,
    file: PathBuf,
    question: String,
}

struct VideoFrames;

#[async_trait]
impl Converter for VideoFrames {
    fn accepts(&self, mime_type: &MimeType) -> bool {
        mime_type.as_str().starts_with("video/")
    }

    async fn convert(&self, video: &File, _: &RunContext) -> Result<ToolResponse, ToolError> {
        // Many videos have their index at the end, so they cannot be read from a pipe.
        let file = tempfile::NamedTempFile::new()?;
        tokio::fs::write(&file, video.data()).await?;
        let length = run(
            "ffprobe",
            &[],
            file.path(),
            &["-show_entries", "format=duration", "-of", "csv=p=0"],
        )
        .await?;
        let seconds: f64 = String::from_utf8(length)?
            .trim()
            .parse()
            .map_err(|_| "the video does not state its length")?;

        let mut response = ToolResponse::builder().text(format!("The video lasts {seconds:.1} s."));
        for index in 0..FRAMES {
            let moment = format!(
                "{:.2}",
                seconds * (f64::from(index) + 0.5) / f64::from(FRAMES)
            );
            let one_jpeg = [
                "-frames:v",
                "1",
                "-vf",
                "scale='min(1024,iw)':-2",
                "-f",
                "mjpeg",
                "-",
            ];
            let frame = run("ffmpeg", &["-ss", &moment], file.path(), &one_jpeg).await?;
            // There is no frame to be had after the last one has started.
            if !frame.is_empty() {
                response = response
                    .text(format!("At {moment} s:"))
                    .image(Image::from_bytes(frame)?);
            }
        }
        Ok(response.build())
    }
}

async fn run(
    program: &str,
    before: &[&str],
    input: &Path,
    after: &[&str],
) -> Result<Vec<u8>, String> {
    let mut command = Command::new(program);
    // A file can name other files and addresses, so only these containers are read.
    command.args([
        "-v",
        "error",
        "-format_whitelist",
        "mov,matroska,avi,mpeg,flv",
    ]);
    command.args(before).arg("-i").arg(input).args(after);
    // The runtime drops this future on a timeout or a cancellation.
    let output = command
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output()
        .await;
    let output =
        output.map_err(|error| format!("{program} cannot be started ({error}); install ffmpeg"))?;
    if !output.status.success() {
        eprintln!(
            "{program}: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        );
        return Err(format!("{program} cannot read the video"));
    }
    Ok(output.stdout)
}

#[tokio::main]
async fn main() -> ExitCode {
    if let Err(error) = ask(Options::parse()).await {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

async fn ask(options: Options) -> Result<(), Box<dyn Error>> {
    let agent = Agent::builder(Provider::from_env(&options.model)?)
        .converter(VideoFrames)
        .build()?;
    let bytes = std::fs::read(&options.file)
        .map_err(|error| format!("cannot read {}: {error}", options.file.display()))?;
    let run = agent
        .run(Prompt::from(Resource::from_bytes("file:///video", bytes)).with(options.question))
        .await?;
    for delivery in run.model_deliveries() {
        eprintln!("to the model: {delivery}");
    }
    println!("{}", run.text());
    Ok(())
}

import { S3Client } from "@aws-sdk/client-s3";

/** The settings of a MinIO key that may do only what `policy` allows. */
export async function envUnderPolicy(minio, policy) {
  const { host, hostname, port, protocol } = new URL(minio.endpoint);
  const body = String(
    new URLSearchParams({ Action: "AssumeRole", Version: "2011-06-15", Policy: JSON.stringify(policy) }),
  );
  const signer = await new S3Client({ region: "us-east-1", credentials: minio.credentials }).config.signer();
  const unsigned = { host, "content-type": "application/x-www-form-urlencoded" };
  const { headers } = await signer.sign(
    { method: "POST", protocol, hostname, port: Number(port), path: "/", headers: unsigned, body },
    { signingService: "sts" },
  );
  const response = await fetch(minio.endpoint, { method: "POST", headers, body });
  const reply = await response.text();
  if (!response.ok) throw new Error(reply);
  const field = (name) => new RegExp(`<${name}>(.*?)<`).exec(reply)[1];
  return {
    ...minio.env,
    AWS_ACCESS_KEY_ID: field("AccessKeyId"),
    AWS_SECRET_ACCESS_KEY: field("SecretAccessKey"),
    AWS_SESSION_TOKEN: field("SessionToken"),
  };
}

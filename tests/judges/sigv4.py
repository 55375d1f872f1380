"""Prints the signature that botocore gives a request to Bedrock: URL, body and date are the arguments."""

import sys

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

url, body, date = sys.argv[1:]
request = AWSRequest("POST", url, data=body.encode(), headers={"X-Amz-Date": date})
request.context["timestamp"] = date
signer = SigV4Auth(Credentials("test-id", "test-secret"), "bedrock-mantle", "eu-west-1")
print(signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request))
